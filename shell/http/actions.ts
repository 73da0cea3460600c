// The routes of agents and approvers.

import type { Handler } from "hono";
import { anyJson, InputError, type Shape, stringifyJson } from "#core";
import { backend } from "#platform";
import { opaqueNames, refuseDuplicateNames } from "../../host/gate/duplicate-names.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import {
  boolean,
  fromShape,
  matching,
  oneOf,
  optional,
  parse,
  record,
} from "../../host/gate/schema.ts";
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
import { risk, shortText } from "../config/schemas.ts";
import { collectByReading } from "../join.ts";
import type { StoredAction } from "../store/actions.ts";
import { type Key, type KeyOf, principalOf } from "../store/keys.ts";
import { submit } from "../submit.ts";
import type { Tenant } from "../tenant.ts";
import { type Api, allow, jsonBody, query } from "./context.ts";
import { json } from "./responses.ts";
import { createRouter } from "./router.ts";
import { detailOf, viewOf } from "./views.ts";

const PAGE_SIZE = 50;
const PAGE_CHARACTERS = 4_000_000;

const anyValue = fromShape(anyJson);

// A bad token or proof is a deny, with a receipt, so neither is looked at here.
const token = optional(fromShape(anyJson as Shape<string | object>));

const SubmissionFields = record({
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

function readSubmission({ settings }: Tenant, body: unknown): Submission {
  const submission = parse(SubmissionFields, body);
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
  token: optional(fromShape(ApprovalToken)),
});

const Filter = record({ status: optional(oneOf(STATUSES)), after: optional(shortText(64)) });

function verdict(tenant: Tenant, action: StoredAction): Response {
  return json(viewOf(tenant, action), action.status === "execution_pending" ? 202 : 200);
}

/** To another agent, an action does not exist. */
function visibleAction(tenant: Tenant, key: Key, id: string): StoredAction {
  const action = tenant.actions.withId(id);
  if (action && (key.role === "approver" || action.authenticated_principal === principalOf(key)))
    return closeIfLapsed(tenant, action);
  throw new RequestError(404, "not_found", "there is no such action");
}

function list(tenant: Tenant, key: KeyOf<"approver">, filter: unknown): Response {
  const { status, after } = parse(Filter, filter);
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

function answering(decision: "approved" | "rejected"): Handler<Api<"approver">, "/:id"> {
  return async (c) => {
    const { tenant, key } = c.var;
    const answer = parse(Answer, jsonBody(c));
    return verdict(tenant, await decide(tenant, key, c.req.param("id"), decision, answer));
  };
}

export const actionRoutes = createRouter<Api>()
  .post("/", allow("agent"), async (c) => {
    const { tenant, key } = c.var;
    return verdict(tenant, await submit(tenant, key, readSubmission(tenant, jsonBody(c))));
  })
  .get("/", allow("approver"), (c) => list(c.var.tenant, c.var.key, query(c)))
  .get("/:id", allow("agent", "approver"), (c) => {
    const { tenant, key } = c.var;
    const action = visibleAction(tenant, key, c.req.param("id"));
    if (key.role === "agent") collectByReading(tenant, action);
    return json({ ...detailOf(tenant, action, key), trace: tenant.actions.events(action.id) });
  })
  .get("/:id/audit-export", allow("agent", "approver"), (c) => {
    const { tenant, key } = c.var;
    const { id, head } = visibleAction(tenant, key, c.req.param("id"));
    const audit = { events: tenant.actions.events(id), head };
    const { verified } = verifyAuditOn(backend, audit, new Set([tenant.notary.publicKey]));
    return json({ ...audit, verified });
  })
  .post("/:id/approve", allow("approver"), answering("approved"))
  .post("/:id/reject", allow("approver"), answering("rejected"));
