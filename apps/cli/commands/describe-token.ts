// What `capgate inspect` prints of a token.

import {
  CAPGATE_SCHEMA,
  CHIO_SCHEMA,
  canonicalize,
  type ExaminedToken,
  type Scope,
  type Token,
  type ToolGrant,
} from "#core";
import { printable } from "../../../host/issuing/index.ts";
import { describeTime, table } from "../output.ts";
import { loadPolicyLibrary } from "../policy-file.ts";

type Row = [string, string];

/** One YAML document for each token of the chain, root first. What no policy says is in comments. */
export async function describeToken({ lineage }: ExaminedToken): Promise<string> {
  const { writePolicy } = await loadPolicyLibrary();
  const documents = lineage.map((examined, index) => {
    const { token } = examined;
    const isOurs = token.schema === CAPGATE_SCHEMA;
    const obstacle = isOurs ? undefined : chioObstacle(token);
    const written = obstacle === undefined ? writePolicy(token.scope) : { obstacle };
    const place = `token ${index + 1} of ${lineage.length}; a call has to pass each of them`;
    const rows: Row[] = [
      ...(lineage.length > 1 ? [["chain", place] satisfies Row] : []),
      ...envelopeRows(examined),
      ...(isOurs && "text" in written ? [] : scopeRows(token.scope)),
      ...("text" in written ? [] : [["no policy", written.obstacle] satisfies Row]),
    ];
    const comments = table(rows)
      .split("\n")
      .map((line) => `#${printable(line.slice(1))}`);
    return `${comments.join("\n")}\n${"text" in written ? written.text : ""}`;
  });
  return documents.join("---\n").trimEnd();
}

export function faultIn(examined: ExaminedToken): string | undefined {
  return examined.validationFault() ?? examined.chainFault()?.text ?? examined.lineageFault();
}

/** Why the same grants would mean something else in a policy. */
function chioObstacle(token: Token): string | undefined {
  if (token.schema !== CHIO_SCHEMA) return "the schema is unknown";
  if (
    token.delegation_chain ||
    token.attenuation_proof ||
    token.budget_share_bps !== undefined ||
    token.aggregate_invocation_budget
  )
    return "a policy has none of Chio's links, proofs and budgets";
  const servers = new Map<string, Set<unknown>>();
  for (const { server_id, tool_name } of token.scope.grants ?? []) {
    const tools = servers.get(server_id) ?? new Set();
    if (tools.has(tool_name) || tools.has("*") || (tool_name === "*" && tools.size > 0))
      return "two grants are on one tool, and Chio chooses between them by other rules";
    servers.set(server_id, tools.add(tool_name));
  }
  return undefined;
}

function envelopeRows(examined: ExaminedToken): Row[] {
  const { token } = examined;
  const fault = faultIn(examined);
  return [
    ["schema", token.schema],
    ["id", token.id],
    ["issuer", token.issuer],
    ["subject", token.subject],
    [
      "valid",
      `${describeTime(token.issued_at)} to ${describeTime(token.expires_at)}${timeNote(token)}`,
    ],
    [
      "signature",
      examined.isSigned() ? "made by that issuer; whether to trust it is not checked" : "INVALID",
    ],
    ...(fault === undefined ? [] : [["fault", fault] satisfies Row]),
    ["scope hash", examined.scopeHash()],
    ...(token.delegation_chain ?? []).map(
      (link, index): Row => [
        `link ${index}`,
        `from ${link.capability_id}: ${link.delegator} to ${link.delegatee}`,
      ],
    ),
    ...(["budget_share_bps", "aggregate_invocation_budget"] as const).flatMap((name): Row[] => {
      const value = token[name];
      return value === undefined
        ? []
        : [
            [
              name,
              typeof value === "number" ? `${value}` : `${value.max_invocations} (${value.scope})`,
            ],
          ];
    }),
  ];
}

function scopeRows({ grants = [], resource_grants = [], prompt_grants = [] }: Scope): Row[] {
  return [
    ...grants.flatMap(grantRows),
    ...resource_grants.map(
      ({ uri_pattern, operations }): Row => [
        "resource",
        `${uri_pattern} (${operations.join(", ")})`,
      ],
    ),
    ...prompt_grants.map(
      ({ prompt_name, operations }): Row => ["prompt", `${prompt_name} (${operations.join(", ")})`],
    ),
  ];
}

function timeNote({ issued_at, expires_at }: Token): string {
  const now = Date.now() / 1000;
  if (now < issued_at) return " (not yet valid)";
  return now < expires_at ? "" : " (expired)";
}

function grantRows(
  { server_id, tool_name, operations, constraints = [], ...limits }: ToolGrant,
  index: number,
): Row[] {
  const terms = [
    ...constraints.map(({ type, value }) => [type, value] as const),
    ...Object.entries(limits),
  ];
  return [
    [`grant ${index}`, `${server_id}/${tool_name} (${operations.join(", ")})`],
    ...terms.map(
      ([name, value]): Row => ["", `  ${name} ${value === undefined ? "" : canonicalize(value)}`],
    ),
  ];
}
