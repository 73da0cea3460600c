// What a span and a counter say of a decision. Nothing in it is a client's own invention.

import { toolsOf } from "#core";
import type { Caller } from "../caller.ts";
import type { LogEntry } from "../decision-log.ts";
import type { McpServer } from "../mcp/server.ts";
import type { Attributes } from "./options.ts";

export const OUTCOME = "capgate.outcome";
const CODE = "capgate.code";
const SERVER = "capgate.server.id";
const METHOD = "mcp.method.name";
const OPERATION = "gen_ai.operation.name";
const TOOL = "gen_ai.tool.name";
export const ERROR = "error.type";

export const ATTRIBUTE_NAMES = [OUTCOME, CODE, SERVER, METHOD, OPERATION, TOOL, ERROR];

const OTHER = "_OTHER";

/** Twice this, and one for each outcome, is below the 2,000 at which OpenTelemetry's SDK gives up. */
const MOST_SERIES = 950;

/** Those that MCP lets a client send. */
const MCP_METHOD =
  /^(initialize|ping|server\/discover|logging\/setLevel|completion\/complete|subscriptions\/listen|tools\/(list|call)|prompts\/(list|get)|resources\/(list|templates\/list|read|(un)?subscribe)|tasks\/(list|get|result|cancel|update)|notifications\/(initialized|cancelled|progress|roots\/list_changed|tasks\/status))$/;

/** Those of our own authorities. Another could make its codes out of the call's arguments. */
const AUTHORITY_CODE =
  /^(capability_only|revoked|revocations_stale|proof_(required|invalid|replayed)|not_approved|exhausted|store_failed|expired|cancelled|untrusted_issuer|(link|move)_out_of_scope|path_unresolved|protected_file)$/;

/** The outcomes, and the shell's statuses, that are no failure. */
const WENT_ON = /^(authorized|relayed|evaluated|executed|pending_approval|execution_pending)$/;

export interface NamedTool {
  readonly server_id?: string | undefined;
  readonly tool_name?: string | undefined;
}

export class Labels {
  readonly #tools: readonly NamedTool[];
  readonly #servers: ReadonlySet<string | undefined>;
  readonly #methods: readonly string[];
  /** Apart, so that requests with no valid token cannot crowd out the others. */
  readonly #unverified = new Map<string, Attributes>();
  readonly #verified = new Map<string, Attributes>();

  /** Takes the names that the deployment wrote. */
  constructor(tools: readonly NamedTool[], mcp: readonly McpServer[]) {
    this.#tools = tools;
    this.#servers = new Set([
      ...tools.map(({ server_id }) => server_id),
      ...mcp.flatMap(({ server_id, members = [] }) => [server_id, ...members]),
    ]);
    this.#methods = mcp.flatMap(({ methods }) => methods);
  }

  /** The same object for the same series. */
  of(entry: LogEntry, caller: Caller | undefined, method = entry.mcp_method): Attributes {
    const { outcome, code, server_id: server, tool_name: tool } = entry;
    const isVerified = entry.capability_id !== undefined;
    // Only the root's, since a holder can write any name in a child.
    const grants = (isVerified && caller?.examine()?.root.token.scope.grants) || [];
    const isServerNamed = this.#servers.has(server) || grants.some((it) => it.server_id === server);
    const isToolNamed = (name: string): boolean =>
      this.#tools.some((it) => it.tool_name === name && it.server_id === server) ||
      grants.some((it) => [server, "*"].includes(it.server_id) && toolsOf(it).includes(name));
    const isAuthoritys = outcome === "declined" || outcome === "stream_ended";
    const isCall = method === "tools/call" || (tool !== undefined && outcome !== "evaluated");
    const error = WENT_ON.test(outcome === "mediated" ? `${code}` : outcome) ? undefined : outcome;

    const key = JSON.stringify([
      outcome,
      orOther(code, (name) => !isAuthoritys || AUTHORITY_CODE.test(name)),
      orOther(server, () => isServerNamed),
      orOther(method, (name) => MCP_METHOD.test(name) || this.#methods.includes(name)),
      isCall ? "execute_tool" : undefined,
      orOther(tool, isToolNamed),
      error,
    ]);
    const series = isVerified ? this.#verified : this.#unverified;
    if (!series.has(key) && series.size < MOST_SERIES) series.set(key, attributesIn(key));
    return (
      series.get(key) ?? { [OUTCOME]: outcome, [CODE]: OTHER, ...(error && { [ERROR]: error }) }
    );
  }
}

function orOther(name: string | undefined, isKnown: (name: string) => boolean): string | undefined {
  return name === undefined || isKnown(name) ? name : OTHER;
}

/** From the key, since the entry's strings are slices that would keep a whole request alive. */
function attributesIn(key: string): Attributes {
  const values: (string | null)[] = JSON.parse(key);
  const pairs = ATTRIBUTE_NAMES.map((name, index) => [name, values[index]]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== null));
}

/** As the conventions name it: what is asked for, and then the tool if it has a name. */
export function spanName(attributes: Attributes): string {
  const operation = attributes[METHOD] ?? attributes[OPERATION];
  const tool = attributes[TOOL];
  if (operation === undefined) return "capgate.decision";
  return tool === undefined || tool === OTHER ? operation : `${operation} ${tool}`;
}
