import { InputError } from "../json/value.ts";
import { DEFAULT_LIMITS, type Limits } from "../limits.ts";
import { type Constraint, Scope, type ToolGrant } from "../token/format.ts";
import type { ToolCall } from "../tool-call.ts";
import { ArgumentWalk } from "./argument-walk.ts";
import type { Rule } from "./constraints/rule.ts";
import { ruleFor } from "./constraints/rule-for.ts";
import type { Miss } from "./miss.ts";

/** For each `"server/tool"`, the top-level arguments that path and domain rules skip. */
export type OpaqueArguments = Readonly<Record<string, readonly string[]>>;

export interface MatchOptions {
  readonly opaqueArguments?: OpaqueArguments | undefined;
  readonly limits?: Limits | undefined;
}

export interface GrantRejection {
  readonly grantIndex: number;
  /** Unset when the grant fails as a whole. */
  readonly constraint: Constraint | undefined;
  /** Whether Chio would have passed the grant. */
  readonly isAddedRule: boolean;
  readonly miss: Miss;
}

export interface ScopeMatch {
  /** The indexes of the grants that cover the call, best first. */
  readonly matches: readonly number[];
  readonly rejections: readonly GrantRejection[];
  /** The undecidable constraint that ended the match, which then has no matches. */
  readonly refusal: Constraint["type"] | undefined;
}

interface Candidate {
  readonly index: number;
  readonly grant: ToolGrant;
  /** One for each constraint; `undefined` for one that arguments cannot decide. */
  readonly rules: readonly (Rule | undefined)[];
}

/** Matches calls against one scope, which must be in normal form. */
export class ScopeMatcher {
  readonly #grants: readonly ToolGrant[];
  /** A cached token keeps its matcher, so each grant's rules are built once. */
  readonly #prepared: (Candidate | undefined)[];

  constructor(scope: Scope) {
    this.#grants = scope.grants ?? [];
    this.#prepared = new Array(this.#grants.length);
  }

  /** @throws {InputError} when the call is malformed or past a limit. */
  match(call: ToolCall, options: MatchOptions = {}): ScopeMatch {
    return this.#match(call, options, true);
  }

  /**
   * As `match`, but the sixteen undecidable constraints are passed over. Only for an authority that
   * goes on to decide each of them itself.
   */
  matchDecidable(call: ToolCall, options: MatchOptions = {}): ScopeMatch {
    return this.#match(call, options, false);
  }

  /** The `refusal` of a match, without the walk when no grant on the tool could give one. */
  refusalOf(call: ToolCall, options?: MatchOptions): ScopeMatch["refusal"] {
    const candidates = this.#candidates(call.server_id, call.tool_name);
    const mayRefuse = candidates.some(({ rules }) => rules.includes(undefined));
    return mayRefuse ? this.match(call, options).refusal : undefined;
  }

  #match(call: ToolCall, options: MatchOptions, refusesUndecidable: boolean): ScopeMatch {
    const { server_id: server, tool_name: tool } = call;
    if (!isName(server) || !isName(tool))
      throw new InputError("server_id and tool_name must be strings");
    const candidates = this.#candidates(server, tool);

    const walk = new ArgumentWalk(options.limits ?? DEFAULT_LIMITS);
    for (const { rules } of candidates) for (const rule of rules) rule?.prepare(walk);
    walk.run(call.arguments, options.opaqueArguments?.[`${server}/${tool}`]);

    // Chio's match of a grant runs whole before an added rule may drop it. Otherwise a grant could
    // be dropped before its undecidable constraint is reached, and another could pass in its place.
    const covering: Candidate[] = [];
    const rejections: GrantRejection[] = [];
    for (const candidate of candidates) {
      const rejection =
        chioRejection(candidate, walk, refusesUndecidable) ?? addedRejection(candidate, walk);
      if (rejection === undefined) covering.push(candidate);
      else rejections.push(rejection);
      if (rejection?.miss.cause === "undecidable") {
        return { matches: [], rejections, refusal: rejection.constraint?.type };
      }
    }
    // Most calls fit one grant, and calling `sort` takes time even then.
    if (covering.length > 1) covering.sort((left, right) => compareFit(right, left, server, tool));
    return {
      matches: covering.map((candidate) => candidate.index),
      rejections,
      refusal: undefined,
    };
  }

  #candidates(server: string, tool: string): Candidate[] {
    const candidates: Candidate[] = [];
    for (let index = 0; index < this.#grants.length; index++) {
      const grant = this.#grants[index] as ToolGrant;
      if (!namesTool(grant, server, tool) || !grant.operations.includes("invoke")) continue;
      const candidate = this.#prepared[index] ?? {
        index,
        grant,
        rules: grant.constraints?.map(ruleFor) ?? [],
      };
      this.#prepared[index] = candidate;
      candidates.push(candidate);
    }
    return candidates;
  }
}

/**
 * Matches one call against a scope, with no token.
 *
 * @throws {InputError} when the scope or the call is malformed, or past a limit.
 */
export function matchScope(scope: unknown, call: ToolCall, options?: MatchOptions): ScopeMatch {
  return new ScopeMatcher(Scope(scope)).match(call, options);
}

/** Only a lone `*` is a wildcard. */
export function namesTool(grant: ToolGrant, server: string, tool: string): boolean {
  return (
    (grant.tool_name === tool || grant.tool_name === "*") &&
    (grant.server_id === server || grant.server_id === "*")
  );
}

function isName(value: unknown): boolean {
  return typeof value === "string" && value.isWellFormed();
}

// Plain loops: with `firstFault` and its closures, a check of a known token is slower.

function chioRejection(
  candidate: Candidate,
  walk: ArgumentWalk,
  refusesUndecidable: boolean,
): GrantRejection | undefined {
  for (let position = 0; position < candidate.rules.length; position++) {
    const rule = candidate.rules[position];
    const miss: Miss | undefined =
      rule === undefined && refusesUndecidable ? { cause: "undecidable" } : rule?.chioMiss(walk);
    if (miss !== undefined) return rejectionOf(candidate, position, false, miss);
  }
  return undefined;
}

function addedRejection(candidate: Candidate, walk: ArgumentWalk): GrantRejection | undefined {
  if (candidate.grant.max_invocations === 0)
    return rejectionOf(candidate, undefined, true, { cause: "zero_invocations" });
  for (let position = 0; position < candidate.rules.length; position++) {
    const miss = candidate.rules[position]?.addedMiss(walk);
    if (miss !== undefined) return rejectionOf(candidate, position, true, miss);
  }
  return undefined;
}

function rejectionOf(
  { index, grant }: Candidate,
  position: number | undefined,
  isAddedRule: boolean,
  miss: Miss,
): GrantRejection {
  const constraint = position === undefined ? undefined : grant.constraints?.[position];
  return { grantIndex: index, constraint, isAddedRule, miss };
}

/** The server by name, then the tool by name, then more constraints. The sort keeps ties in order. */
function compareFit(left: Candidate, right: Candidate, server: string, tool: string): number {
  return (
    Number(left.grant.server_id === server) - Number(right.grant.server_id === server) ||
    Number(left.grant.tool_name === tool) - Number(right.grant.tool_name === tool) ||
    left.rules.length - right.rules.length
  );
}
