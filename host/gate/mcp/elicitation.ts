// Our question and its answer, which have the same form in both revisions.

import { isPlainObject } from "#core";
import type { Refusal } from "../../authority/contract.ts";
import { LONGEST_QUESTION } from "./question-text.ts";

export function notApproved(why: string): Refusal {
  return { code: "not_approved", message: `it needs approval, ${why}` };
}

export const NOT_GIVEN = notApproved("which was not given");

export const ASKING_FAILED = notApproved("and asking for that failed");

export const CANNOT_ASK: Refusal = {
  ...notApproved(
    "and this client cannot ask for that, since it has no MCP form elicitation. The user can take ask: true off the tool's entry in the capgate policy, or use a client that has elicitation",
  ),
  wasUnasked: true,
};

export const TOO_LONG = notApproved(
  `and its arguments are too long to show to a person, who is shown at most ${LONGEST_QUESTION} characters. Smaller calls can be approved`,
);

export function tooLate(timeoutMs: number): Refusal {
  return notApproved(`and none came within ${timeoutMs / 1000} s`);
}

/** An `elicitation` that names no mode has the form, which was once the only one. */
export function hasForms(capabilities: unknown): boolean {
  const modes = isPlainObject(capabilities) ? capabilities.elicitation : undefined;
  return isPlainObject(modes) && (modes.form !== undefined || modes.url === undefined);
}

export function elicitation(message: string) {
  const requestedSchema = { type: "object", properties: {} };
  return { method: "elicitation/create", params: { message, requestedSchema } };
}

export function answerIn(result: unknown): true | Refusal {
  return (isPlainObject(result) && result.action === "accept") || NOT_GIVEN;
}
