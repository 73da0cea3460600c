import type {
  ActionChainEntry,
  ActionCheck,
  ActionDetail,
  AuditEvent,
  Status,
} from "../../host/shell-client/index.ts";
import { type Child, element, withLineBreaks } from "./dom.ts";
import { jsonView } from "./json-view.ts";
import { describeMoney } from "./money.ts";

const STATUSES: Readonly<Record<Status, readonly [label: string, tone: string]>> = {
  pending_approval: ["Waiting", "pending"],
  execution_pending: ["Running", "pending"],
  executed: ["Executed", "good"],
  execution_failed: ["Failed", "bad"],
  rejected: ["Rejected", "bad"],
  denied: ["Denied", "bad"],
};

function badge(label: string, tone: string): HTMLElement {
  return element("span", { className: `badge ${tone}` }, label);
}

function statusBadge({ status, rejection, outcome_unknown }: ActionDetail): HTMLElement {
  if (outcome_unknown) return badge("Outcome unknown", "pending");
  if (status === "rejected" && rejection === null) return badge("Expired", "plain");
  return badge(...STATUSES[status]);
}

function badges(action: ActionDetail): HTMLElement {
  const risk = action.effective_risk;
  const tone = risk === "high" || risk === "critical" ? "bad" : "plain";
  return element("span", { className: "badges" }, badge(`${risk} risk`, tone), statusBadge(action));
}

function time(seconds: number): string {
  return new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

function muted(text: string): HTMLElement {
  return element("span", { className: "muted" }, text);
}

function section(title: string, ...children: Child[]): HTMLElement {
  return element("section", {}, element("h3", {}, title), ...children);
}

function amountView({ amount }: ActionDetail): Child {
  return amount && element("span", { className: "amount" }, describeMoney(amount));
}

export function rowView(action: ActionDetail): HTMLElement {
  const link = element(
    "a",
    { href: `#${action.id}` },
    element(
      "span",
      { className: "title" },
      element("strong", {}, `${action.actuator} / ${action.operation}`),
      amountView(action),
    ),
    badges(action),
    muted(`${action.authenticated_principal} · ${time(action.created_at)}`),
  );
  if (link.hash === location.hash) link.ariaCurrent = "true";
  return element("li", {}, link);
}

function factsView(action: ActionDetail): HTMLElement {
  const { proposal, approved_by, actor, risk } = action;
  const names = approved_by.length > 0 ? `: ${approved_by.join(", ")}` : "";
  const facts = {
    Amount: amountView(action),
    "Proposed by": action.authenticated_principal,
    "It claims": [actor && `to act as ${actor}`, risk && `${risk} risk`].filter(Boolean).join(", "),
    "Review route": action.review_route,
    Approvals: proposal && `${approved_by.length} of ${proposal.threshold}${names}`,
    Expires: action.status === "pending_approval" && proposal && time(proposal.proposal_deadline),
    "Request id": action.request_id,
    Action: action.id,
  };
  const rows = Object.entries(facts).flatMap(([name, value]) =>
    value ? [element("dt", {}, name), element("dd", {}, value)] : [],
  );
  return element("dl", {}, ...rows);
}

function chainEntryView(entry: ActionChainEntry, depth: number): HTMLElement {
  const { capability_id, issuer_hex, subject_hex } = entry;
  const origin = depth === 0 ? `the root, issued by ${issuer_hex} to` : "delegated to";
  const holder = subject_hex ?? "somebody other than this agent";
  return element("li", {}, element("code", {}, capability_id), " ", muted(`${origin} ${holder}`));
}

function checkView({ name, passed, detail }: ActionCheck): HTMLElement {
  const mark = passed
    ? detail
      ? badge("held", "pending")
      : badge("passed", "good")
    : badge("failed", "bad");
  return element("li", {}, mark, element("code", {}, name), detail && muted(detail));
}

function eventView(event: AuditEvent): HTMLElement {
  const { approver, note, decision, status } = event.data as Record<
    string,
    string | null | undefined
  >;
  const outcome = event.type === "execution" ? status : decision;
  const what = [outcome?.replaceAll("_", " "), approver && `by ${approver}`, note && `“${note}”`];
  const summary = element(
    "summary",
    {},
    element("code", {}, event.type),
    element("span", { className: "note" }, withLineBreaks(what.filter(Boolean).join(" "))),
    muted(time(event.at)),
  );
  const details = element("details", {}, summary);
  // A receipt repeats the call, which may be a megabyte.
  details.addEventListener("toggle", () => details.append(jsonView(event)), { once: true });
  return element("li", {}, details);
}

function truncationView({ truncated }: ActionDetail): Child {
  if (truncated === undefined) return null;
  const sizes = Object.entries(truncated).map(([name, { bytes }]) => `${name} (${bytes} bytes)`);
  const text = `This denied call was too large to keep whole. The shell cut its ${sizes.join(", ")}.`;
  return element("p", { className: "notice pending" }, text);
}

/** The controls come after the whole call, so that they are not reached without passing it. */
export function detailView(action: ActionDetail, controls: Child, download: Child): Child[] {
  const { governed_intent: intent, result, result_omitted: omitted } = action;
  return [
    element(
      "div",
      { className: "title" },
      element("h2", {}, `${action.actuator} / ${action.operation}`),
      badges(action),
    ),
    ...action.blocking_reasons.map((reason) => element("p", { className: "notice bad" }, reason)),
    action.outcome_unknown &&
      element(
        "p",
        { className: "notice pending" },
        `The call was sent, and may have run. Ask the provider about ${action.id} before anybody repeats it.`,
      ),
    factsView(action),
    section("Parameters", truncationView(action), jsonView(action.parameters)),
    intent && section("The agent's stated intent", jsonView(intent)),
    action.chain && section("Delegation", element("ol", {}, ...action.chain.map(chainEntryView))),
    section("Checks", element("ul", { className: "checks" }, ...action.checks.map(checkView))),
    controls,
    (result !== null || omitted !== undefined) && section("Result", omitted ?? jsonView(result)),
    section(
      "Trace",
      element("ol", { className: "trace" }, ...(action.trace ?? []).map(eventView)),
      download,
    ),
  ];
}
