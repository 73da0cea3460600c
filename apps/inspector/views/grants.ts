import { CAPGATE_SCHEMA, type Token, type ToolGrant, toolsOf } from "#core";
import type { GrantFinding } from "../../../adapters/browser/public.ts";
import { button, type Child, el } from "../dom.ts";
import { termView } from "../format.ts";
import { rulesView } from "./rules.ts";

/** The table is drawn again at each keystroke, and thousands of rows take seconds. */
const FIRST_ROWS = 100;

/** How one token's grants fared against a call. */
export interface Outcome {
  /** The grant that covers the call. */
  readonly best: number | null | undefined;
  readonly findings: readonly GrantFinding[];
}

export function grantsView(token: Token, outcome: Outcome, most = FIRST_ROWS): HTMLElement {
  const { grants = [], resource_grants = [], prompt_grants = [] } = token.scope;
  const findings = new Map(outcome.findings.map((finding) => [finding.index, finding]));
  // A token that covers the call by another grant is not at fault.
  const isCovered = outcome.findings.some(({ status }) => status === "passed");
  const rows = [
    ...grants.map((grant, index) => () => {
      const finding = findings.get(index);
      const isOurs = token.schema === CAPGATE_SCHEMA;
      const isDenied = isOurs && grant.operations.length === 0;
      return row(
        `${index}`,
        [toolsView(grant), " ", pillFor(index === outcome.best, finding)],
        isDenied ? ["denied"] : grant.operations,
        isDenied
          ? "every call is refused"
          : termsView(grant, isOurs, isCovered ? undefined : finding),
      );
    }),
    ...resource_grants.map(
      (each) => () => row("", ["resource ", el("code", each.uri_pattern)], each.operations),
    ),
    ...prompt_grants.map(
      (each) => () => row("", ["prompt ", el("code", each.prompt_name)], each.operations),
    ),
  ];
  if (rows.length === 0) return el("p.muted", "None: this token covers no call.");
  const titles = ["#", "On", "May", "Within"].map((title) => el("th", title));
  const marked = outcome.best ?? outcome.findings[0]?.index;
  const drawn = rows.filter((_, index) => index < most || index === marked).map((draw) => draw());
  const view = el(
    "div",
    el("table.grants", el("thead", el("tr", titles)), el("tbody", drawn)),
    drawn.length < rows.length &&
      button(`Show all ${rows.length} grants`, () =>
        view.replaceWith(grantsView(token, outcome, rows.length)),
      ),
  );
  return view;
}

/** After a list, the pill has a line of its own, since it is about them all. */
function toolsView(grant: ToolGrant): Child {
  const tools = toolsOf(grant).map((tool) => el("code", `${grant.server_id}/${tool}`));
  return tools.length > 1 ? tools.map((tool) => el("p", tool)) : tools;
}

function pillFor(isBest: boolean, finding: GrantFinding | undefined): Child {
  if (isBest) return el("span.pill.pending", "covers the call");
  const rule = finding?.rule;
  return rule && el("span.pill.bad", rule === "undecidable" ? "undecidable here" : "does not fit");
}

function termsView(grant: ToolGrant, isOurs: boolean, finding: GrantFinding | undefined): Child {
  const {
    server_id,
    tool_name,
    operations,
    arguments: rules,
    ask,
    constraints = [],
    ...limits
  } = grant;
  const terms = [
    ...constraints.map(({ type, value }) => termView(type, value)),
    ...Object.entries(limits).map(([name, value]) => termView(name, value)),
  ];
  if (!isOurs) return terms.length > 0 ? terms : undefined;
  return [
    rulesView(rules, finding),
    finding?.keyword && el("p", el("mark", finding.detail)),
    ask && [termView("ask", undefined), " a person approves each call "],
    terms,
  ];
}

function row(
  index: string,
  target: Child,
  operations: readonly string[],
  within: Child = el("span.muted", "no limits"),
): HTMLElement {
  return el(
    "tr",
    [index, target, operations.join(", "), within].map((cell) => el("td", cell)),
  );
}
