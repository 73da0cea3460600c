// The routes of agents and approvers.

import {
  anyJson,
  boolean,
  InputError,
  oneOf,
  optional,
  record,
  type Shape,
  stringifyJson,
} from "#core";
import { backend } from "#platform";
import { opaqueNames, refuseDuplicateNames } from "../../host/gate/duplicate-names.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import { matching } from "../../host/kernel/shapes.ts";
import {
  type ActionDetail,
  NOTE_LENGTH,
  STATUSES,
  type Submission,
} from "../../host/shell-client/action.ts";
import { ApprovalToken } from "../../host/shell-client/approval.ts";
import { verifyAuditOn } from "../../host/shell-client/audit.ts";
import { toolCallOf } from "../admission/context.ts";
import { GovernedIntent } from "../admission/intent.ts";
import { closeIfLapsed } from "../approval/closing.ts";
import { decide } from "../approval/decide.ts";
import { risk, shortText } from "../config/shapes.ts";
import { collectByReading } from "../join.ts";
import type { StoredAction } from "../store/actions.ts";
import { principalOf } from "../store/keys.ts";
import { submit } from "../submit.ts";
import type { Tenant } from "../tenant.ts";
import { json } from "./responses.ts";
import { type Exchange, route } from "./route.ts";
import { detailOf, viewOf } from "./views.ts";

const PAGE_SIZE = 50;
const PAGE_CHARACTERS = 4_000_000;

// A bad token or proof is a deny, with a receipt, so neither is looked at here.
const token = optional(anyJson as Shape<string | object>);

const SubmissionFields = record({
  actuator: shortText(256),
  operation: shortText(256),
  parameters: anyJson,
  request_id: optional(shortText(256)),
  join: optional(boolean),
  capability: token,
  parent: token,
  root: token,
  dpop_proof: optional(anyJson),
  governed_intent: optional(GovernedIntent),
  actor: optional(shortText(256)),
  risk: optional(risk),
  gate: optional(anyJson),
});

function readSubmission({ settings }: Tenant, body: unknown): Submission {
  const submission = SubmissionFields(body);
  const { opaqueArguments } = settings.configuration.policy.kernel;
  refuseDuplicateNames(submission.parameters, opaqueNames(opaqueArguments, toolCallOf(submission)));
  if ((submission.request_id === undefined) === (submission.join === true)) return submission;
  throw new InputError(
    submission.join ? "give request_id or join, not both" : "missing string at /request_id",
  );
}

const Answer = record({
  note: optional(
    matching(new RegExp(`^.{0,${NOTE_LENGTH}}$`, "s"), `string of up to ${NOTE_LENGTH} characters`),
  ),
  token: optional(ApprovalToken),
});

const Filter = record({ status: optional(oneOf(...STATUSES)), after: optional(shortText(64)) });

function verdict(tenant: Tenant, action: StoredAction): Response {
  return json(viewOf(tenant, action), action.status === "execution_pending" ? 202 : 200);
}

/** To another agent, an action does not exist. */
function visibleAction({ tenant, key, id }: Exchange<"agent" | "approver">): StoredAction {
  const action = tenant.actions.withId(id);
  if (action && (key.role === "approver" || action.authenticated_principal === principalOf(key)))
    return closeIfLapsed(tenant, action);
  throw new RequestError(404, "not_found", "there is no such action");
}

function list({ tenant, key, query }: Exchange<"approver">): Response {
  const { status, after } = Filter(Object.fromEntries(query));
  const ids = tenant.actions.page(status, after, PAGE_SIZE + 1);
  const actions: ActionDetail[] = [];
  let characters = 0;
  let last: string | undefined;
  for (const id of ids.slice(0, PAGE_SIZE)) {
    last = id;
    const stored = closeIfLapsed(tenant, tenant.actions.withId(id) as StoredAction);
    if (stored.status !== (status ?? stored.status)) continue;
    const action = detailOf(tenant, stored, key);
    actions.push(action);
    characters += stringifyJson(action).length;
    if (characters > PAGE_CHARACTERS) break;
  }
  return json({ actions, next: last === ids.at(-1) ? null : last });
}

function answering(
  decision: "approved" | "rejected",
): (exchange: Exchange<"approver">) => Promise<Response> {
  return async ({ tenant, key, id, body }: Exchange<"approver">) =>
    verdict(tenant, await decide(tenant, key, id, decision, Answer(body())));
}

export const ACTION_ROUTES = [
  route("POST /v1/actions", ["agent"], async ({ tenant, key, body }) =>
    verdict(tenant, await submit(tenant, key, readSubmission(tenant, body()))),
  ),
  route("GET /v1/actions", ["approver"], list),
  route("GET /v1/actions/:id", ["agent", "approver"], (exchange) => {
    const { tenant, key, id } = exchange;
    const action = visibleAction(exchange);
    if (key.role === "agent") collectByReading(tenant, action);
    return json({ ...detailOf(tenant, action, key), trace: tenant.actions.events(id) });
  }),
  route("GET /v1/actions/:id/audit-export", ["agent", "approver"], (exchange) => {
    const { tenant, id } = exchange;
    const { head } = visibleAction(exchange);
    const audit = { events: tenant.actions.events(id), head };
    const { verified } = verifyAuditOn(backend, audit, new Set([tenant.notary.publicKey]));
    return json({ ...audit, verified });
  }),
  route("POST /v1/actions/:id/approve", ["approver"], answering("approved")),
  route("POST /v1/actions/:id/reject", ["approver"], answering("rejected")),
];
