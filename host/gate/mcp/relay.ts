import { isPlainObject, readClock, stringifyJson, type VerifiedCapability } from "#core";
import { encodeBase64, messageBytes } from "../../crypto/bytes.ts";
import type { WireVerdict } from "../../kernel/wire-verdict.ts";
import type { Caller } from "../caller.ts";
import type { Incoming } from "../fetch/incoming.ts";
import { rewriteReply } from "../fetch/mcp-reply.ts";
import { untilExpiry } from "../fetch/until-expiry.ts";
import { forward, type Payload, withoutValues } from "../fetch/upstream.ts";
import type { Content } from "../http/content.ts";
import type { GateSettings } from "../options.ts";
import { RequestError } from "../request-error.ts";
import { grantFilters, LIST_METHOD, type ListFilters, withListsCut } from "./lists.ts";
import type { Message } from "./message.ts";
import type { TaskHolder } from "./tasks.ts";

const SESSION_HEADER = "mcp-session-id";

export type McpSettings = NonNullable<GateSettings["mcp"]>;

export interface Exchange {
  readonly gate: GateSettings;
  readonly mcp: McpSettings;
  readonly incoming: Incoming;
  readonly caller: Caller;
}

/** A message as the upstream is to get it. It refers to none of the parsed values. */
export interface Relayed {
  readonly verified: VerifiedCapability;
  readonly holder: TaskHolder;
  /** The message's, or else that of the HTTP request. */
  readonly method: string;
  readonly content: Payload | undefined;
  readonly headers: Readonly<Record<string, string>>;
}

/** @throws {RequestError} if the request names a session or a task that is not this subject's. */
export async function unseal(
  { gate, incoming, caller }: Exchange,
  verified: VerifiedCapability,
  message: Message,
  given: Content | undefined,
): Promise<Relayed> {
  const owner = { subject: verified.subject_hex, token: caller.token };
  const headers: Record<string, string> = {};
  const sealed = incoming.header(SESSION_HEADER) ?? undefined;
  const session = sealed === undefined ? undefined : await gate.sessions.open(sealed, owner);
  if (session !== undefined) headers[SESSION_HEADER] = session;
  // On 404 a client starts a new session.
  else if (sealed !== undefined)
    throw new RequestError(
      404,
      "unknown_session",
      "this subject has no such session; start a new one",
    );

  const holder = { ...owner, session };
  const method = message.method ?? incoming.method;
  let content = withoutValues(given);
  if (given && (await gate.tasks.unsealIn(message, given.json, holder))) {
    content = { type: given.type, body: stringifyJson(given.json) };
    const { taskId } = message.params;
    if (method.startsWith("tasks/") && typeof taskId === "string" && incoming.header("mcp-name"))
      headers["mcp-name"] = asHeaderValue(taskId);
  }
  return { verified, holder, method, content, headers };
}

function asHeaderValue(name: string): string {
  return /^(?!=\?)[!-~]+$/.test(name) ? name : `=?base64?${encodeBase64(messageBytes(name))}?=`;
}

/** Carries one message to the upstream, and its reply back as this subject may see it. */
export async function relay(
  exchange: Exchange,
  relayed: Relayed,
  verdict?: WireVerdict,
): Promise<Response> {
  const { gate, incoming } = exchange;
  const { verified, holder, method, content, headers } = relayed;
  const outgoing = { path: incoming.path, content, verdict, headers };
  const response = await forward(gate.upstream, incoming, outgoing);
  const session = response.headers.get(SESSION_HEADER);
  if (session !== null) {
    const sealed =
      session === holder.session
        ? (incoming.header(SESSION_HEADER) as string)
        : await gate.sessions.seal(session, holder);
    response.headers.set(SESSION_HEADER, sealed);
  }

  // A GET may resume the reply to any request.
  const expectsList = method === "GET" || LIST_METHOD.test(method);
  const shown = await rewriteReply(response, {
    expectsList,
    rewrite: (message) => asShown(exchange, relayed, expectsList, message),
  });
  // The reply to a call is not cut short: it was authorized, and its result would be lost.
  if (shown.body === null || (method !== "GET" && method !== "subscriptions/listen")) return shown;
  const { clock } = gate.checker.settings;
  return new Response(
    untilExpiry(shown.body, () => hasExpired(verified, clock)),
    shown,
  );
}

async function asShown(
  { gate, mcp }: Exchange,
  { verified, holder, method }: Relayed,
  expectsList: boolean,
  message: unknown,
): Promise<unknown> {
  if (!isPlainObject(message)) return message;
  const filters: ListFilters = {
    ...grantFilters(verified.scope, mcp.server_id),
    tasks: ["taskId", (taskId) => gate.tasks.isKnownAs({ taskId }, holder)],
  };
  // In a session, a GET may resume the reply to one of its calls.
  const mayStartTask =
    method === "tools/call" || (method === "GET" && holder.session !== undefined);
  return await gate.tasks.sealIn(withListsCut(message, filters, expectsList), holder, mayStartTask);
}

function hasExpired({ expires_at }: VerifiedCapability, clock: () => number): boolean {
  try {
    return readClock(clock) >= expires_at;
  } catch {
    return true;
  }
}
