import type { ToolCall } from "../request.ts";
import type { MatchOptions } from "../scope/match.ts";
import { quoteName, shorten } from "../text.ts";
import type { ExaminedToken } from "../token/examined.ts";
import type { ToolGrant } from "../token/format.ts";
import type { GrantFinding } from "./findings.ts";
import { offendersIn } from "./offender.ts";

/** Each try walks the arguments again. */
const MOST_OPAQUE_TRIES = 4;

export function scopeHint(
  capability: ExaminedToken,
  call: ToolCall,
  options: MatchOptions,
  findings: readonly GrantFinding[],
): string {
  const grants = capability.token.scope.grants ?? [];
  // The grant that the call got furthest into.
  const progress = ({ index, constraint, pointer, stricter_than_chio }: GrantFinding): number => {
    const constraints = grants[index]?.constraints ?? [];
    const passed = stricter_than_chio
      ? constraints.length
      : constraints.findIndex(({ type }) => type === constraint?.type);
    return constraint === undefined ? -1 : 2 * passed + (pointer === undefined ? 0 : 1);
  };
  const [nearest] = findings.toSorted((left, right) => progress(right) - progress(left));
  if (nearest !== undefined) return opaqueHint(capability, call, options) ?? grantHint(nearest);

  const grant = {
    server_id: shorten(call.server_id, 128),
    tool_name: shorten(call.tool_name, 128),
    operations: ["invoke"],
  };
  const near = nearMiss(grants, grant);
  const addition = `a token with the grant ${JSON.stringify(grant)}.`;
  if (near === undefined) return `Get ${addition}`;
  const name = quoteName(`${near.server_id}/${near.tool_name}`);
  return /.\*|\*./.test(near.tool_name)
    ? `${name} is not a pattern: only a lone * is. Get ${addition}`
    : `Did you mean ${name}? If not, get ${addition}`;
}

function grantHint({ index, rule, constraint, pointer, detail }: GrantFinding): string {
  if (constraint === undefined || rule === "glob_too_wide")
    return `In grant ${index}, ${detail}. Get a token that mends this.`;
  const what = pointer || "the arguments";
  const value = shorten(JSON.stringify(constraint.value), 200);
  switch (constraint.type) {
    case "path_prefix":
      return `Give ${what} a plain path under ${value}, or get a grant for this one.`;
    case "domain_exact":
    case "domain_glob":
      return `Give ${what} one plain address on ${value}, or get a grant for this one.`;
    case "custom":
      return `Give ${what} the key and value ${value}.`;
    case "max_length":
    case "max_args_size":
      return `Cut ${what} to ${value} bytes.`;
    default:
      return `Name only ${value} in ${what}, and at least one.`;
  }
}

/** Offered only when the matcher confirms it, and never for a string that plainly is a path or a URL. */
function opaqueHint(
  { matcher }: ExaminedToken,
  call: ToolCall,
  options: MatchOptions,
): string | undefined {
  const tool = `${call.server_id}/${call.tool_name}`;
  const names = [...(options.opaqueArguments?.[tool] ?? [])];
  const opaqueArguments = { [tool]: names };
  const offenderOf = offendersIn(call.arguments);
  for (let tries = 0; tries <= MOST_OPAQUE_TRIES; tries++) {
    const { matches, rejections } = matcher.match(call, {
      limits: options.limits,
      opaqueArguments,
    });
    if (matches.length > 0) {
      return `If the tool never uses ${names.map(quoteName).join(" or ")} as a path or an address, set opaqueArguments to ${shorten(JSON.stringify(opaqueArguments), 400)}.`;
    }
    const [name] = rejections.flatMap((rejection) => offenderOf(rejection)?.misreadArgument ?? []);
    if (name === undefined) break;
    names.push(name);
  }
  return undefined;
}

/** The grant that a typing slip, or the wrong server, away would have named the call. */
function nearMiss(
  grants: readonly ToolGrant[],
  call: Pick<ToolGrant, "server_id" | "tool_name">,
): ToolGrant | undefined {
  let nearest: ToolGrant | undefined;
  let least = Math.min(3, Math.ceil(call.tool_name.length / 3)) + 1;
  for (const grant of grants) {
    const isOtherServer = grant.server_id !== "*" && grant.server_id !== call.server_id;
    const isStem =
      grant.tool_name.endsWith("*") && call.tool_name.startsWith(grant.tool_name.slice(0, -1));
    const toolDistance = isStem
      ? 1
      : editDistance(grant.tool_name.toLowerCase(), call.tool_name.toLowerCase(), least);
    const distance = toolDistance + (isOtherServer ? 1 : 0);
    if (distance < least && grant.operations.includes("invoke"))
      [nearest, least] = [grant, distance];
  }
  return nearest;
}

/** Levenshtein's, or `bound` when the lengths alone put it that far. */
function editDistance(left: string, right: string, bound: number): number {
  if (Math.abs(left.length - right.length) >= bound) return bound;
  let row = Array.from({ length: right.length + 1 }, (_, column) => column);
  for (let line = 0; line < left.length; line++) {
    const next = [line + 1];
    for (let column = 0; column < right.length; column++) {
      const replacing = (row[column] as number) + (left[line] === right[column] ? 0 : 1);
      next.push(Math.min(replacing, (row[column + 1] as number) + 1, (next[column] as number) + 1));
    }
    row = next;
  }
  return row[right.length] as number;
}
