import type {
  Check,
  Diagnostic,
  GrantFinding,
  Unenforced,
} from "../../../adapters/browser/public.ts";
import { type Child, el } from "../dom.ts";
import { dateText, termView } from "../format.ts";
import { placeInChain } from "../tokens.ts";

type Status = Check["status"];

/** Each step's name, and what it means that it passed. */
const STEPS: Readonly<Record<Check["step"], readonly [string, string]>> = {
  verify: ["Verify", "Signed by a trusted issuer, and valid at this time"],
  subject: ["Subject", "The agent is the token's subject"],
  scope: ["Scope", "A grant covers the call"],
  guards: ["Guards", "None run here: they are the authority's"],
  admission: ["Admission", "No budget share is exceeded"],
};

const UNENFORCED: Readonly<Record<Unenforced, string>> = {
  revocation: "whether the token has been revoked",
  possession: "whether the caller holds the subject's key",
  max_invocations: "how often the grant has been used",
  max_cost_per_invocation: "what this call costs",
  max_total_cost: "what has been spent so far",
  dpop_required: "the proof of possession that the grant demands",
  approval: "whether a person approves this call, as the grant asks",
  sibling_shares: "what the parent's other children hold",
  possession_required:
    "proof of who is calling, since a token that can delegate is shown to others",
};

/** More would push the hint off the screen. */
const MOST_FINDINGS = 5;

export function headlineOf({ verdict }: Diagnostic): string {
  return verdict.verdict === "deny" ? "Denied" : "Covered by the token, not authorized";
}

/** The wire reason blames the tool, even when the token grants it and an argument is at fault. */
function reasonOf(diagnostic: Diagnostic): string {
  const { verdict, caller_hint } = diagnostic;
  const failed = verdict.code === "out_of_scope" ? failuresIn(diagnostic) : [];
  // Of several grants, the hint speaks of the nearest.
  if (caller_hint && failed.some(({ keyword }) => keyword)) return caller_hint;
  const finding =
    failed.find(({ read }) => read !== undefined) ??
    failed.find(({ pointer }) => pointer) ??
    failed[0];
  if (finding === undefined) return verdict.reason;
  const { pointer, detail } = finding;
  return `Grant ${grantName(finding)} does not fit: ${pointer ? "the argument " : ""}${detail}.`;
}

/** In a chain, a token that covers the call by another grant is not at fault. */
function failuresIn({ grants }: Diagnostic): GrantFinding[] {
  const passed = grants.filter(({ status }) => status === "passed");
  const covering = new Set(passed.flatMap(({ capability_id }) => capability_id ?? []));
  return grants.filter(
    ({ status, capability_id = "" }) => status === "failed" && !covering.has(capability_id),
  );
}

/** Each holder adds one `/` to the id, and a root's has none. */
function grantName({ index, capability_id: id }: GrantFinding): string {
  return id === undefined ? `${index}` : `${index} of ${placeInChain(id.split("/").length - 1)}`;
}

/** @param fixedAt The time of the check, unless that is now. */
export function verdictView(diagnostic: Diagnostic, fixedAt?: number, remedy?: Child): HTMLElement {
  const { verdict, checks } = diagnostic;
  const isDeny = verdict.verdict === "deny";
  return el(
    "div.verdict",
    banner(
      isDeny ? "bad" : "pending",
      headlineOf(diagnostic),
      [
        isDeny ? reasonOf(diagnostic) : "Nothing may run until an authority has said yes as well.",
        fixedAt !== undefined && [
          el("br"),
          el("strong", `As of ${dateText(fixedAt)}, a fixed time.`),
        ],
      ],
      [verdict.verdict, verdict.code],
    ),
    el(
      "ol.steps",
      checks.map(({ step, status }) => {
        const [name] = STEPS[step];
        if (status === "failed")
          return stepView(name, status, "Failed", failureView(diagnostic, remedy));
        if (status === "not_reached") return stepView(name, status, "Not reached");
        // A tick would say that guards had looked at the call.
        return stepView(name, step === "guards" ? "idle" : status, passText(step, diagnostic));
      }),
    ),
    !isDeny &&
      el(
        "div.unenforced",
        el("h3", "Unenforced: the authority has still to check"),
        el(
          "ul",
          verdict.unenforced.map((name) => el("li", el("code", name), " ", dutyOf(name, verdict))),
        ),
      ),
  );
}

function dutyOf(name: Unenforced, { chain }: Diagnostic["verdict"]): string {
  // A verdict of version 0.1.0 has no chain.
  if (name !== "revocation" || !(chain?.length > 1)) return UNENFORCED[name];
  const ids = chain.map(({ capability_id }) => capability_id);
  return `whether any token in its chain has been revoked: ${ids.join(", ")}`;
}

export function banner(tone: string, title: string, text: Child, tags: string[]): HTMLElement {
  return el(
    `div.banner.${tone}`,
    el("div", el("h2", title), el("p", text)),
    el(
      "p.tags",
      tags.map((tag) => [el("code", tag), " "]),
    ),
  );
}

export function stepView(
  name: string,
  status: Status | "idle",
  text: string,
  more?: Child,
): HTMLElement {
  return el(
    `li.${status}`,
    el("strong", name),
    el("span", status === "passed" && el("span.offscreen", "Passed. "), text),
    more,
  );
}

function passText(step: Check["step"], { verdict, call, grants }: Diagnostic): string {
  if (step === "subject" && call?.agent_id === undefined)
    return "No agent was named, so it is taken as a bearer token";
  if (step !== "scope" || verdict.matched_grant_index === null) return STEPS[step][1];
  const tool = `${call?.server_id}/${call?.tool_name}`;
  if (!grants.some(({ capability_id }) => capability_id))
    return `Grant ${verdict.matched_grant_index} covers ${tool}`;
  const best = verdict.chain.map(
    ({ grant }, depth) => `grant ${grant?.index} of ${placeInChain(depth)}`,
  );
  return `Every token covers ${tool}: ${best.join(", ")}`;
}

function failureView(diagnostic: Diagnostic, remedy: Child): HTMLElement {
  const failed = failuresIn(diagnostic);
  const hidden = failed.length - MOST_FINDINGS;
  return el(
    "div.failure",
    failed.slice(0, MOST_FINDINGS).map(findingView),
    hidden > 0 && el("p.muted", `And ${hidden} more, which the download lists.`),
    el("p.hint", el("strong", "Hint "), diagnostic.hint),
    remedy,
  );
}

function findingView(finding: GrantFinding): HTMLElement {
  const { constraint, keyword, pointer, read, detail = "", stricter_than_chio } = finding;
  const name = grantName(finding);
  if (keyword !== undefined) {
    const subject = pointer ? ["the argument ", el("mark", pointer)] : "the call";
    const failure = el("p", `Grant ${name}: `, subject, " fails ", termView(keyword, undefined));
    return el("div.finding", failure, el("p", detail));
  }
  return el(
    "div.finding",
    el("p", `Grant ${name} `, constraint && termView(constraint.type, constraint.value)),
    el(
      "p",
      pointer ? ["The argument ", el("mark", pointer), detail.slice(pointer.length)] : detail,
      read !== undefined && [": ", el("mark", read)],
      stricter_than_chio && el("span.muted", " (a rule that Chio does not have)"),
    ),
  );
}
