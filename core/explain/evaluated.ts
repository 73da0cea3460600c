import type { Evaluation } from "../evaluate.ts";
import type { MatchOptions } from "../scope/match.ts";
import type { ExaminedToken } from "../token/examined.ts";
import type { ToolCall } from "../tool-call.ts";

/** An evaluation, with as much of its input as could be read. */
export interface Evaluated {
  readonly evaluation: Evaluation;
  readonly capability: ExaminedToken | undefined;
  readonly call: ToolCall | undefined;
  readonly hasParent: boolean;
  readonly now: number | undefined;
  readonly options: MatchOptions;
}
