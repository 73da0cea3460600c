// The request body of Chio's own Lambda extension, which Chio's clients send.

import {
  type DenyCode,
  InputError,
  messageOf,
  prefixErrors,
  record,
  stringifyJson,
  text,
  withDefault,
} from "#core";
import {
  agentOf,
  type Envelope,
  refuseApprovalExtensions,
} from "../../../host/gate/http/envelope.ts";
import {
  claimsInHeaders,
  type HeaderReader,
  tokenInHeaders,
} from "../../../host/gate/http/headers.ts";
import { RequestError } from "../../../host/gate/request-error.ts";
import { type Call, isSet } from "../../../host/kernel/call.ts";
import type { Kernel } from "../../../host/kernel/kernel.ts";
import type { TokenInput } from "../../../host/kernel/token-text.ts";
import { jsonObjectVariable } from "../../../host/kernel/variables.ts";
import { denyVerdict, type WireVerdict } from "../../../host/kernel/wire-verdict.ts";

const STORED = "CHIO_CAPABILITY_TOKENS_JSON";

/** Each token as text, by its id. */
export type StoredTokens = ReadonlyMap<string, string>;

/** @throws {InputError} */
export function readStoredTokens(variable: string | undefined): StoredTokens {
  const asText = ([id, token]: [string, unknown]): [string, string] => [
    id,
    typeof token === "string" ? token : prefixErrors(STORED, () => stringifyJson(token)),
  ];
  return new Map(Object.entries(jsonObjectVariable(STORED, variable)).map(asText));
}

const Names = record(
  {
    capability_id: withDefault(text, ""),
    tool_server: withDefault(text, ""),
    tool_name: withDefault(text, ""),
  },
  "drop",
);

export interface Checked {
  readonly call: Call;
  readonly verdict: WireVerdict;
  /** The id that the request gave, verified or not. */
  readonly claimedId?: string;
}

/** @throws {RequestError} */
export async function checkChioRequest(
  kernel: Kernel,
  stored: StoredTokens,
  body: Envelope,
  header: HeaderReader,
): Promise<Checked> {
  refuseApprovalExtensions(body);
  const { capability_id: claimedId, tool_server, tool_name } = namesIn(body);
  const caller = claimsInHeaders(header);
  const call = {
    server_id: tool_server,
    tool_name,
    arguments: body.arguments ?? body.parameters ?? null,
    request_id: body.request_id ?? caller.request_id,
    agent_id: agentOf(body, header),
    parent: body.parent ?? caller.parent,
    root: body.direct_root_capability,
  } as Call;
  const refuse = (code: DenyCode, reason: string): Checked => ({
    call,
    claimedId,
    verdict: denyVerdict({ code, reason }),
  });
  if (tool_server === "") return refuse("malformed_call", "missing tool_server");
  if (tool_name === "") return refuse("malformed_call", "missing tool_name");

  const inHeader = isSet(body.capability) ? undefined : tokenInHeaders(header);
  const token = body.capability ?? inHeader ?? stored.get(claimedId);
  if (token === undefined) {
    return refuse(
      "malformed_token",
      stored.size === 0
        ? `missing ${STORED} and no inline capability token`
        : `unknown capability_id ${claimedId}`,
    );
  }
  const verdict = await kernel.check(token as TokenInput, call);
  if (inHeader !== undefined && verdict.code === "malformed_token")
    throw new RequestError(400, "invalid_capability", verdict.reason);
  // The verdict's own id is the root's, if holders delegated the token.
  const presentedId = verdict.chain.at(-1)?.capability_id ?? claimedId;
  if (claimedId !== "" && presentedId !== claimedId)
    return refuse("malformed_call", "capability_id does not match resolved capability token");
  return { call, verdict, claimedId };
}

function namesIn(body: Envelope): ReturnType<typeof Names> {
  try {
    if (body.arguments !== undefined && body.parameters !== undefined)
      throw new InputError("give arguments or parameters, not both");
    return Names(body);
  } catch (error) {
    throw new RequestError(400, "invalid_json", `request body: ${messageOf(error)}`);
  }
}
