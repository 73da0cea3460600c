// The routes of agents and approvers.

import type { Handler } from "hono";
import { stringifyJson } from "#core";
import { backend } from "#platform";
import { LimitReached } from "../../host/gate/limit-reached.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import { fromShape, matching, oneOf, optional, parse, record } from "../../host/gate/schema.ts";
import { NOTE_LENGTH, STATUSES } from "../../host/shell-client/action.ts";
import { ApprovalToken } from "../../host/shell-client/approval.ts";
import { verifyAuditOn } from "../../host/shell-client/audit.ts";
import { collectByReading } from "../action/join.ts";
import type { StoredAction } from "../action/states.ts";
import { submit } from "../action/submit.ts";
import { closeIfLapsed } from "../approval/close-pending.ts";
import { decide } from "../approval/decide.ts";
import { shortText } from "../config/schemas.ts";
import { type Key, type KeyOf, principalOf } from "../store/keys.ts";
import type { Tenant } from "../tenant.ts";
import { type Api, allow, jsonBody, jsonOf, query } from "./context.ts";
import { errorResponse, JSON_HEADERS, json } from "./responses.ts";
import { createRouter } from "./router.ts";
import { readSubmission } from "./submission.ts";
import { detailOf, viewOf } from "./views.ts";

const PAGE_SIZE = 50;
const PAGE_CHARACTERS = 4_000_000;

const Answer = record({
  note: optional(
    matching(new RegExp(`^.{0,${NOTE_LENGTH}}$`, "s"), `string of up to ${NOTE_LENGTH} characters`),
  ),
  token: optional(fromShape(ApprovalToken)),
});

const Filter = record({ status: optional(oneOf(STATUSES)), after: optional(shortText(64)) });

function actionResponse(tenant: Tenant, action: StoredAction): Response {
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
  // As text, which may take a twentieth of the memory.
  const actions: string[] = [];
  let characters = 0;
  let last: string | undefined;
  for (const id of ids.slice(0, PAGE_SIZE)) {
    last = id;
    const stored = closeIfLapsed(tenant, tenant.actions.get(id));
    if (stored.status !== (status ?? stored.status)) continue;
    const action = stringifyJson(detailOf(tenant, stored, key));
    actions.push(action);
    characters += action.length;
    if (characters > PAGE_CHARACTERS) break;
  }
  const next = stringifyJson(last === ids.at(-1) ? null : last);
  return new Response(`{"actions":[${actions.join()}],"next":${next}}`, { headers: JSON_HEADERS });
}

function decisionHandler(decision: "approved" | "rejected"): Handler<Api<"approver">, "/:id"> {
  return async (c) => {
    const { tenant, key } = c.var;
    const answer = parse(Answer, jsonBody(c));
    return actionResponse(tenant, await decide(tenant, key, c.req.param("id"), decision, answer));
  };
}

/** A function of its own, so that nothing refers to the parsed body while the answer waits. */
async function submitBody({ tenant, key, body }: Api<"agent">["Variables"]) {
  try {
    const request = readSubmission(tenant.settings.configuration.policy, jsonOf(body));
    const { answer } = await submit(tenant, key, request);
    return { response: responseWhenKnown(tenant, answer) };
  } catch (error) {
    if (!(error instanceof LimitReached)) throw error;
    const pause = tenant.quotas.pauseBeforeRefusal(principalOf(key));
    return { response: delayed(errorResponse(error), pause) };
  } finally {
    body.release();
  }
}

async function responseWhenKnown(tenant: Tenant, answer: Promise<StoredAction>): Promise<Response> {
  return actionResponse(tenant, await answer);
}

async function delayed(response: Response, seconds: number): Promise<Response> {
  if (seconds > 0) await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  return response;
}

export const actionRoutes = createRouter<Api>()
  .post("/", allow("agent"), (c) => submitBody(c.var).then(({ response }) => response))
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
    const { verified } = verifyAuditOn(backend, audit, new Set([tenant.signer.publicKey]));
    return json({ ...audit, verified });
  })
  .post("/:id/approve", allow("approver"), decisionHandler("approved"))
  .post("/:id/reject", allow("approver"), decisionHandler("rejected"));
