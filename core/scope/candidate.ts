// One grant on the call's tool, prepared, and whether the arguments meet it.

import type { PreparedMap } from "../rules/map.ts";
import { readArgumentMap } from "../rules/read-rule.ts";
import type { Work } from "../rules/work.ts";
import type { Constraint, ToolGrant } from "../token/format.ts";
import type { ArgumentWalk } from "./argument-walk.ts";
import type { Rule } from "./constraints/rule.ts";
import { ruleFor } from "./constraints/rule-for.ts";
import type { Miss } from "./miss.ts";

export interface GrantRejection {
  readonly grantIndex: number;
  /** Unset when the grant fails as a whole, or by an argument rule. */
  readonly constraint: Constraint | undefined;
  /** Whether Chio would have passed the grant. */
  readonly isAddedRule: boolean;
  readonly miss: Miss;
}

/** Enough to tell which grant a call comes nearest to, and all that it has to change. */
const MOST_MISSES = 8;

export class Candidate {
  readonly index: number;
  readonly grant: ToolGrant;
  /** One for each constraint; `undefined` for one that arguments cannot decide. */
  readonly rules: readonly (Rule | undefined)[];
  readonly #map: PreparedMap | undefined;

  constructor(index: number, grant: ToolGrant) {
    this.index = index;
    this.grant = grant;
    this.rules = grant.constraints?.map(ruleFor) ?? [];
    this.#map = grant.arguments && readArgumentMap(grant.arguments);
  }

  /**
   * Chio's match of a grant runs whole before an added rule may drop it. Otherwise a grant could be
   * dropped before its undecidable constraint is reached, and another could pass in its place.
   *
   * @param walk It has run, so `args` is plain JSON and within the limits.
   */
  rejection(
    args: unknown,
    walk: ArgumentWalk,
    work: Work,
    refusesUndecidable: boolean,
  ): GrantRejection | undefined {
    const rules = this.#map?.misses(args, work, MOST_MISSES);
    if (rules !== undefined)
      return this.#rejectionAt(undefined, false, {
        cause: "argument_rule",
        rules,
        asks: this.grant.ask === true,
      });
    return this.#chioRejection(walk, refusesUndecidable) ?? this.#addedRejection(walk);
  }

  // Plain loops: with `firstFault` and its closures, a check of a known token is slower.

  #chioRejection(walk: ArgumentWalk, refusesUndecidable: boolean): GrantRejection | undefined {
    for (let position = 0; position < this.rules.length; position++) {
      const rule = this.rules[position];
      const miss: Miss | undefined =
        rule === undefined && refusesUndecidable ? { cause: "undecidable" } : rule?.chioMiss(walk);
      if (miss !== undefined) return this.#rejectionAt(position, false, miss);
    }
    return undefined;
  }

  #addedRejection(walk: ArgumentWalk): GrantRejection | undefined {
    if (this.grant.max_invocations === 0)
      return this.#rejectionAt(undefined, true, { cause: "zero_invocations" });
    for (let position = 0; position < this.rules.length; position++) {
      const miss = this.rules[position]?.addedMiss(walk);
      if (miss !== undefined) return this.#rejectionAt(position, true, miss);
    }
    return undefined;
  }

  #rejectionAt(position: number | undefined, isAddedRule: boolean, miss: Miss): GrantRejection {
    const constraint = position === undefined ? undefined : this.grant.constraints?.[position];
    return { grantIndex: this.index, constraint, isAddedRule, miss };
  }
}
