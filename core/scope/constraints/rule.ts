import type { ArgumentWalk } from "../argument-walk.ts";
import type { Miss } from "../miss.ts";

/** One constraint, ready to be decided from what a walk over the arguments has collected. */
export interface Rule {
  /** Before the walk: asks it for the collector that this rule will need. */
  prepare(walk: ArgumentWalk): void;
  /** Exactly Chio's answer. Being stricter here could skip a constraint that Chio refuses. */
  chioMiss(walk: ArgumentWalk): Miss | undefined;
  /** What we add. Asked only once all of Chio's match has passed. */
  addedMiss(walk: ArgumentWalk): Miss | undefined;
}
