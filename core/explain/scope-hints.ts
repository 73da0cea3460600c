// The hints for a call that is out of scope: which grant it comes nearest to, and how to meet that.

import { type MatchOptions, namesTool } from "../scope/match.ts";
import { quoteName, shorten } from "../text.ts";
import type { ToolGrant } from "../token/format.ts";
import type { ToolCall } from "../tool-call.ts";
import { mergeConstraints } from "./merge-constraints.ts";
import type { ExplainedRejection } from "./rejections.ts";
import { suggestChanges } from "./suggest-changes.ts";

export interface Hints {
  readonly operator: string;
  /** Only what the caller can change in its call: nothing of options, keys or other tokens. */
  readonly caller?: string | undefined;
}

export function scopeHints(
  grants: readonly ToolGrant[],
  call: ToolCall,
  options: MatchOptions,
  rejections: readonly ExplainedRejection[],
): Hints {
  let obstacle: string | undefined;
  for (const { grantIndex } of nearestFirst(rejections, grants)) {
    const merged = mergeConstraints(grants[grantIndex] as ToolGrant);
    if (typeof merged === "string") {
      obstacle ??= `In grant ${grantIndex}, ${merged}`;
      continue;
    }
    const { steps, misread } = suggestChanges(merged, call, options);
    const otherwise = opaqueHint(misread, call, options) ?? "Or get a grant for this call.";
    return { operator: `${steps} ${otherwise}`, caller: steps };
  }
  const named = grants.findIndex((grant) => namesTool(grant, call.server_id, call.tool_name));
  if (named < 0) return missingGrantHints(grants, call);
  obstacle ??= `Grant ${named} lacks the invoke operation`;
  return { operator: `${obstacle}. Get a token that mends this.` };
}

/** First a grant that only a guess stands in the way of, then the one that the call got furthest into. */
function nearestFirst(
  rejections: readonly ExplainedRejection[],
  grants: readonly ToolGrant[],
): ExplainedRejection[] {
  const ranked = rejections.map((rejection) => {
    const { grantIndex, constraint, isAddedRule, argument } = rejection;
    const constraints = grants[grantIndex]?.constraints ?? [];
    const passed =
      constraint && !isAddedRule ? constraints.indexOf(constraint) : constraints.length;
    const progress = 2 * passed + (argument === undefined ? 0 : 1);
    return { rejection, guess: Number(argument?.isGuess === true), progress };
  });
  ranked.sort((left, right) => right.guess - left.guess || right.progress - left.progress);
  return ranked.map(({ rejection }) => rejection);
}

function opaqueHint(
  misread: readonly string[],
  call: ToolCall,
  options: MatchOptions,
): string | undefined {
  if (misread.length === 0) return undefined;
  const tool = `${call.server_id}/${call.tool_name}`;
  const setting = { [tool]: [...(options.opaqueArguments?.[tool] ?? []), ...misread] };
  return `If the tool never uses ${misread.map(quoteName).join(" or ")} as a path or an address, set opaqueArguments to ${shorten(JSON.stringify(setting), 400)}.`;
}

function missingGrantHints(grants: readonly ToolGrant[], call: ToolCall): Hints {
  const grant = {
    server_id: shorten(call.server_id, 128),
    tool_name: shorten(call.tool_name, 128),
    operations: ["invoke"],
  };
  const near = nearMiss(grants, grant);
  const addition = `a token with the grant ${JSON.stringify(grant)}.`;
  if (near === undefined) return { operator: `Get ${addition}` };
  const name = quoteName(`${near.server_id}/${near.tool_name}`);
  if (/.\*|\*./.test(near.tool_name))
    return { operator: `${name} is not a pattern: only a lone * is. Get ${addition}` };
  const question = `Did you mean ${name}?`;
  return { operator: `${question} If not, get ${addition}`, caller: question };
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
