// Inside the shell a call has the core's names. The API, and what is stored, have `actuator`,
// `operation` and `parameters`; `fromApiCall` and `toApiCall` are the only way between them.

import { hashJson, type ToolCall } from "#core";
import { backend } from "#platform";
import {
  type Intent,
  type Risk,
  type Truncated,
  toApiCall,
} from "../../host/shell-client/action.ts";

/** A call with what its agent says of it. It never changes once it has been submitted. */
export interface ActionCall extends ToolCall {
  readonly governed_intent?: Intent | undefined;
  readonly actor?: string | undefined;
  readonly risk?: Risk | undefined;
}

/** A call as the trace has it. */
export interface RecordedCall extends ActionCall {
  /** What a gate in front of the shell made of it. Like `actor`, it is only a claim. */
  readonly gate?: unknown;
  readonly redacted?: true | undefined;
  readonly truncated?: Truncated | undefined;
}

/** A token, with what shows that it may be used. They are as the agent sent it, and unchecked. */
export interface Credentials {
  readonly capability?: unknown;
  readonly parent?: unknown;
  readonly root?: unknown;
  readonly dpop_proof?: unknown;
  /** `release` is only for a request that is then refused without a verdict. */
  readonly onNonceSpent?: (release: () => void) => void;
}

/** What an agent asks for. */
export interface ActionRequest {
  readonly call: ActionCall;
  /** Without one, the call joins an identical one. */
  readonly request_id: string | undefined;
  readonly credentials: Credentials;
  readonly gate: unknown;
}

/** Equal for identical calls. It is stored, and signed into a proposal's id. */
export function hashOfCall(call: ActionCall): string {
  const { actuator, operation, parameters, governed_intent } = toApiCall(call);
  return hashJson(backend, { actuator, operation, parameters, governed_intent });
}
