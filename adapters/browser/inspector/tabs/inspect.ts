import { systemClock } from "../../../common/options.ts";
import { createKernel, type Diagnostic, downloadDiagnostic } from "../../index.ts";
import { redact } from "../../redact.ts";
import { announce, button, byId, type Child, el, fill, onSubmit, problem, turns } from "../dom.ts";
import { EXAMPLES } from "../examples.ts";
import {
  type Fields,
  fillFields,
  foldArguments,
  readKeys,
  readQuestion,
  tokenIn,
} from "../fields.ts";
import { jsonView } from "../format.ts";
import { tokenView } from "../views/token.ts";
import { headlineOf, verdictView } from "../views/verdict.ts";
import { remember } from "./history.ts";
import { showTab } from "./tabs.ts";

const takeTurn = turns();
let evaluating: Promise<Diagnostic | undefined> | undefined;
/** What `Download verdict` saves: always the verdict that is on the page. */
let shown: Diagnostic | undefined;
/** When the token next starts or expires, if the verdict on the page follows the clock. */
let staleAt: number | undefined;

export function startInspect(): void {
  fill(
    byId("examples"),
    Object.keys(EXAMPLES).map((name) => button(name, () => showExample(name).then(reveal))),
  );
  onSubmit("question", async () => {
    const diagnostic = await evaluate();
    if (diagnostic) remember(diagnostic);
    reveal();
  });
  byId("question").oninput = () => {
    markExample(undefined);
    evaluate();
  };
  byId("show-arguments").onclick = () => foldArguments(false);
  // Polled, because a timeout stands still while the computer sleeps.
  setInterval(() => {
    if (staleAt !== undefined && systemClock() >= staleAt) evaluate();
  }, 1000);
  byId("download").onclick = async () => {
    await evaluating;
    if (shown) downloadDiagnostic(byId("with-inputs").checked ? shown : redact(shown));
  };
  showExample("Covered");
}

/** On a narrow screen the verdict is below the form. */
function reveal(): void {
  byId("outcome").scrollIntoView({ block: "nearest" });
}

async function showExample(name: string): Promise<void> {
  const isLatest = takeTurn();
  const fields = await EXAMPLES[name]?.();
  if (!fields || !isLatest()) return;
  fillFields(fields);
  markExample(name);
  await evaluate();
}

function markExample(name: string | undefined): void {
  for (const each of byId("examples").children)
    each.setAttribute("aria-pressed", `${each.textContent === name}`);
}

export async function inspect(fields?: Fields): Promise<void> {
  if (fields) fillFields(fields);
  markExample(undefined);
  showTab("inspect");
  await evaluate();
}

/** Shows a verdict that came from a file. */
export function showRecorded(diagnostic: Diagnostic, notice: Child, fields: Fields = {}): void {
  takeTurn();
  fillFields(fields);
  markExample(undefined);
  showTab("inspect");
  show(diagnostic, notice, diagnostic.now ?? systemClock());
}

function evaluate(): Promise<Diagnostic | undefined> {
  evaluating = explainForm(takeTurn());
  return evaluating;
}

async function explainForm(isLatest: () => boolean): Promise<Diagnostic | undefined> {
  try {
    const { token, call, options } = readQuestion();
    const diagnostic = await createKernel(options).explain(token, call, { includeInputs: true });
    if (!isLatest()) return diagnostic;
    const now = options.clock();
    show(diagnostic, null, now);
    const { issued_at = 0, expires_at = 0 } = diagnostic.token ?? {};
    if (byId("time").value.trim() === "")
      staleAt = [issued_at, expires_at].find((time) => time > now);
    return diagnostic;
  } catch (error) {
    show(undefined, problem("Nothing was checked", error), systemClock());
    return undefined;
  }
}

function show(diagnostic: Diagnostic | undefined, notice: Child, now: number): void {
  shown = diagnostic;
  staleAt = undefined;
  fill(byId("notice"), notice);
  byId("verdict-card").hidden = diagnostic === undefined;
  fill(byId("verdict"), diagnostic && verdictView(diagnostic, trustButton(diagnostic)));
  fill(byId("wire"), diagnostic && jsonView("The verdict as JSON", diagnostic.verdict));
  fill(byId("token-view"), tokenView(tokenIn("token"), now, diagnostic));
  byId("with-inputs").disabled = diagnostic?.inputs === undefined;
  if (diagnostic) announce(`${headlineOf(diagnostic)}: ${diagnostic.verdict.code}`);
}

function trustButton({ verdict, token, inputs }: Diagnostic): Child {
  if (verdict.code !== "untrusted_issuer" || !token || !inputs) return null;
  const trust = button("Trust this issuer here", () => {
    const field = byId("issuers");
    field.value = [...readKeys(field.value.trim()), token.issuer].join("\n");
    field.focus();
    inspect();
  });
  return el(
    "p.actions",
    trust,
    el("span.help", "Anyone can sign a token: be sure whose key this is."),
  );
}
