// Chio's evaluate envelope, as far as it may come over a network.

import { isPlainObject, type Limits, type MemoryBudget } from "#core";
import { approvalExtensionIn, type Call, isSet } from "../../kernel/call.ts";
import type { TokenInput } from "../../kernel/token-text.ts";
import { RequestError } from "../request-error.ts";
import { AGENT_HEADER, type HeaderReader, parentInHeaders, tokenInHeaders } from "./headers.ts";
import { parseJsonBody } from "./json-body.ts";

export const EVALUATE_PATH = "/v1/evaluate";

export type Envelope = Readonly<Record<string, unknown>>;

/** Chio's in-page binding takes these from its caller. From a network they would be self-granted. */
const DEPLOYMENT_MEMBERS = {
  trusted_issuers_hex: "trusted issuers",
  clock_override_unix_secs: "clock",
  capability_trust_roots: "trust roots",
  session_filesystem_roots: "filesystem roots",
  peer_capabilities: "peer profile",
  parent_budget_snapshots: "parent budgets",
};

/** They stay text: the kernel finds a known token by its text, and reads an unknown one itself. */
const TOKEN_MEMBERS = ["capability", "parent", "direct_root_capability"];

/** Where nginx, Caddy, Traefik and their kin name the request that they are asking about. */
const ORIGINAL_URI_HEADERS = ["x-original-uri", "x-original-url", "x-forwarded-uri"];

/**
 * A proxy that asks whether to let another request through goes by the status, which is 200 for a
 * deny too. Even a pass would be no yes.
 *
 * @throws {RequestError}
 */
function refuseAuthRequest(header: HeaderReader): void {
  for (const name of ORIGINAL_URI_HEADERS) {
    const path = header(name)?.replace(/^https?:\/\/[^/?#]*|\?.*/gs, "") ?? EVALUATE_PATH;
    if (path === EVALUATE_PATH) continue;
    const message = `${name} names another request, but ${EVALUATE_PATH} authorizes nothing; have the proxy ask /v1/forward-auth, which the option forwardAuth turns on`;
    throw new RequestError(403, "not_an_authority", message);
  }
}

/** @throws {RequestError} */
export function parseEnvelope(
  body: Uint8Array,
  { nesting }: Limits,
  memory?: MemoryBudget,
): Envelope {
  const envelope = parseJsonBody(body, { nesting, memory, keepAsText: TOKEN_MEMBERS });
  if (!isPlainObject(envelope))
    throw new RequestError(400, "invalid_json", "request body: expected an object");
  for (const member of Object.keys(envelope)) {
    if (!Object.hasOwn(DEPLOYMENT_MEMBERS, member) || envelope[member] === null) continue;
    const what = DEPLOYMENT_MEMBERS[member as keyof typeof DEPLOYMENT_MEMBERS];
    throw new RequestError(
      400,
      "trust_from_request",
      `${member} is refused: a request cannot choose the ${what}; the deployment does`,
    );
  }
  return envelope;
}

/**
 * The token and the call in an envelope, or else in its request's headers. The call's members are
 * left for the kernel to check.
 *
 * @throws {RequestError}
 */
export function readEnvelope(
  envelope: Envelope,
  header: HeaderReader,
): { token: TokenInput; call: Call } {
  refuseAuthRequest(header);
  const { request } = envelope;
  if (!isPlainObject(request)) {
    throw new RequestError(
      400,
      "invalid_json",
      "request body: expected request, an object with server_id, tool_name and arguments",
    );
  }
  refuseApprovalExtensions(request);
  const token = envelope.capability ?? tokenInHeaders(header);
  if (!isSet(token)) {
    throw new RequestError(
      400,
      "invalid_capability",
      "no token: give capability in the body, or the X-Chio-Capability header",
    );
  }
  const { server_id, tool_name, arguments: args, request_id, agentId } = request;
  const call = {
    server_id,
    tool_name,
    arguments: args,
    request_id,
    agent_id: agentOf(request, header),
    // The kernel refuses this spelling by name.
    agentId,
    parent: request.parent ?? envelope.parent ?? parentInHeaders(header),
    root: envelope.direct_root_capability ?? request.root,
  };
  return { token: token as TokenInput, call: call as Call };
}

export function refuseApprovalExtensions(request: object): void {
  const extension = approvalExtensionIn(request);
  if (extension === undefined) return;
  throw new RequestError(
    400,
    "unsupported_authorization_extension",
    `${extension} is refused: portable evaluation cannot authenticate governed approvals or supplemental authorization`,
  );
}

/** A proxy may have set the header from an identity that it verified, so the body cannot overrule it. */
export function agentOf({ agent_id }: Envelope, header: HeaderReader): unknown {
  const inHeader = header(AGENT_HEADER) ?? undefined;
  if (agent_id === undefined || inHeader === undefined || agent_id === inHeader)
    return inHeader ?? agent_id;
  throw new RequestError(400, "conflicting_agent", "agent_id and the X-Chio-Agent header differ");
}
