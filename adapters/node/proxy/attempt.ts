// The authority never waits for the person. A call that needs them is stopped, they are asked, and
// the call is decided afresh with their answer, under the token and the policy of that moment.

import type { Authority, Question, Refusal } from "../../../host/authority/contract.ts";
import type { Ask } from "../../../host/authority/options.ts";

/** What is known of a call when it enters the pipeline. */
export interface CallState {
  /** The person's. A no stands whatever the policy has become. */
  readonly answer?: true | Refusal | undefined;
  /** Why the person cannot be asked. */
  readonly obstacle?: Refusal | undefined;
  /** Set for a further round of a call that the server has answered with `input_required`. */
  readonly isCounted?: boolean | undefined;
}

/** One passage of one message through the pipeline. */
export interface Attempt extends CallState {
  /** Set by the authority once the token has been found to cover the message. */
  isCovered?: true;
  /** Set by the authority if only the person's answer is missing. */
  question?: Question;
}

export interface AttemptContext {
  readonly attempt: Attempt;
}

export const ASKING: Refusal = { code: "asking", message: "it waits for approval" };

/** The ready authority's `ask`. */
export const deferAsk: Ask<AttemptContext> = ({ attempt, call, verdict }) => {
  if (attempt.answer !== true) attempt.question = { call, verdict };
  return attempt.answer === true;
};

export function withAttempts(authority: Authority<AttemptContext>): Authority<AttemptContext> {
  return {
    ...authority,
    decide(question, evidence) {
      const { attempt, verdict } = question;
      attempt.isCovered = true;
      if (typeof attempt.answer === "object") return attempt.answer;
      if (attempt.obstacle) return attempt.obstacle;
      const unenforced = verdict.unenforced.filter(
        (name) => !(attempt.isCounted && name === "max_invocations"),
      );
      const ruling = authority.decide(
        { ...question, verdict: { ...verdict, unenforced } },
        evidence,
      );
      if (!unenforced.includes("approval")) return ruling;
      return Promise.resolve(ruling).then((given) => (attempt.question ? ASKING : given));
    },
  };
}
