// In revision 2026-07-28, a tool's schema can ask for arguments to be repeated in headers.

import { isPlainObject, WholeDouble } from "#core";
import { encodeHeaderValue } from "../../../host/gate/mcp/header-value.ts";
import { Timeout } from "../../concurrency/timeout.ts";
import type { Actuator } from "../../config/catalog.ts";
import type { HeaderValues, McpClient } from "./client.ts";

/** How long a schema is relied on, unless the server refuses a call's headers sooner. */
const FRESH_SECONDS = 300;
const MOST_PAGES = 100;
const PAGE_BYTES = 4_194_304;

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

interface Declaration {
  readonly name: string;
  /** From the arguments' top level down to the value. */
  readonly path: readonly string[];
}

interface Known {
  readonly declarations: Promise<Declaration[]>;
  readonly until: number;
}

/** By tool, since a gate lists only the tool that the shell's token names. */
const known = new WeakMap<Actuator, Map<string, Known>>();

/** None if the list cannot be read: most tools need none, and a server refuses a call that does. */
export async function paramHeaders(client: McpClient): Promise<HeaderValues> {
  const headers: HeaderValues = {};
  for (const { name, path } of await declarationsFor(client)) {
    const text = textOf(path.reduce(memberOf, client.attempt.call.arguments));
    if (text !== undefined) headers[`mcp-param-${name}`] = encodeHeaderValue(text);
  }
  return headers;
}

export function forgetSchema({ attempt: { actuator, call } }: McpClient): void {
  known.get(actuator)?.delete(call.tool_name);
}

function declarationsFor(client: McpClient): Promise<Declaration[]> {
  const { deps, actuator, call } = client.attempt;
  const tools = known.get(actuator) ?? new Map<string, Known>();
  const entry = tools.get(call.tool_name);
  if (entry !== undefined && deps.clock.now() < entry.until) return entry.declarations;
  const declarations = Timeout.over(actuator.timeout_seconds, (timeout) =>
    schemaOf(client, timeout),
  ).then(
    (schema) => declarationsIn(schema, []),
    () => [],
  );
  tools.set(call.tool_name, { declarations, until: deps.clock.now() + FRESH_SECONDS });
  known.set(actuator, tools);
  return declarations;
}

async function schemaOf(client: McpClient, timeout: Timeout): Promise<unknown> {
  let params = {};
  for (let page = 0; page < MOST_PAGES; page++) {
    // 1 is the call's id.
    const request = { id: page + 2, method: "tools/list", params, mostBytes: PAGE_BYTES };
    const { result } = (await client.request(request, timeout)).answer ?? {};
    if (!isPlainObject(result) || !Array.isArray(result.tools)) break;
    const tool = result.tools.find(
      (each) => memberOf(each, "name") === client.attempt.call.tool_name,
    );
    if (tool !== undefined) return memberOf(tool, "inputSchema");
    if (typeof result.nextCursor !== "string") break;
    params = { cursor: result.nextCursor };
  }
  return undefined;
}

/** A mark counts only where `properties` alone lead to it. */
function declarationsIn(schema: unknown, above: readonly string[]): Declaration[] {
  const properties = memberOf(schema, "properties");
  return Object.entries(isPlainObject(properties) ? properties : {}).flatMap(([key, property]) => {
    const path = [...above, key];
    const name = memberOf(property, "x-mcp-header");
    const isMarked = typeof name === "string" && HEADER_NAME.test(name);
    return isMarked ? [{ name, path }] : declarationsIn(property, path);
  });
}

function memberOf(value: unknown, key: string): unknown {
  return isPlainObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Null has no header, and nor has an integer that JavaScript cannot hold exactly. */
function textOf(argument: unknown): string | undefined {
  const value = argument instanceof WholeDouble ? argument.value : argument;
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) return undefined;
  return ["string", "number", "boolean"].includes(typeof value) ? String(value) : undefined;
}
