// The body of `POST /v1/actions`, read into the shell's own terms.

import { anyJson, InputError } from "#core";
import { opaqueNames, refuseDuplicateNames } from "../../host/gate/duplicate-names.ts";
import { boolean, fromShape, optional, parse, record } from "../../host/gate/schema.ts";
import { fromApiCall } from "../../host/shell-client/action.ts";
import type { ActionRequest } from "../action/call.ts";
import { GovernedIntent } from "../admission/intent.ts";
import type { Policy } from "../config/policy.ts";
import { risk, shortText } from "../config/schemas.ts";

const anyValue = fromShape(anyJson);

// A bad token or proof is a deny, with a receipt, so neither is looked at here.
const token = optional(anyValue);

const Submission = record({
  actuator: shortText(256),
  operation: shortText(256),
  parameters: anyValue,
  request_id: optional(shortText(256)),
  join: optional(boolean),
  capability: token,
  parent: token,
  root: token,
  dpop_proof: optional(anyValue),
  governed_intent: optional(fromShape(GovernedIntent)),
  actor: optional(shortText(256)),
  risk: optional(risk),
  gate: optional(anyValue),
});

/** @throws {InputError} */
export function readSubmission({ kernel }: Policy, body: unknown): ActionRequest {
  const { request_id, join, capability, parent, root, dpop_proof, gate, ...given } = parse(
    Submission,
    body,
  );
  const call = fromApiCall(given);
  refuseDuplicateNames(call.arguments, opaqueNames(kernel.opaqueArguments, call));
  if ((request_id === undefined) !== (join === true))
    throw new InputError(
      join ? "give request_id or join, not both" : "missing string at /request_id",
    );
  return { call, request_id, credentials: { capability, parent, root, dpop_proof }, gate };
}
