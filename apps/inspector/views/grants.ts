import type { Scope } from "#core";
import type { Diagnostic } from "../../../adapters/browser/public.ts";
import { button, type Child, el } from "../dom.ts";
import { termView } from "../format.ts";

/** The table is drawn again at each keystroke, and thousands of rows take seconds. */
const FIRST_ROWS = 100;

export function grantsView(
  scope: Scope,
  diagnostic: Diagnostic | undefined,
  most = FIRST_ROWS,
): HTMLElement {
  const { grants = [], resource_grants = [], prompt_grants = [] } = scope;
  const rules = new Map(diagnostic?.grants.map(({ index, rule }) => [index, rule]));
  const outcomeOf = (index: number): Child => {
    if (index === diagnostic?.verdict.matched_grant_index)
      return el("span.pill.pending", "covers the call");
    const rule = rules.get(index);
    return (
      rule && el("span.pill.bad", rule === "undecidable" ? "undecidable here" : "does not fit")
    );
  };

  const rows = [
    ...grants.map(
      ({ server_id, tool_name, operations, constraints = [], ...limits }, index) =>
        () =>
          row(
            `${index}`,
            [el("code", `${server_id}/${tool_name}`), " ", outcomeOf(index)],
            operations,
            [
              ...constraints.map(({ type, value }) => termView(type, value)),
              ...Object.entries(limits).map(([name, value]) => termView(name, value)),
            ],
          ),
    ),
    ...resource_grants.map(
      (each) => () => row("", ["resource ", el("code", each.uri_pattern)], each.operations),
    ),
    ...prompt_grants.map(
      (each) => () => row("", ["prompt ", el("code", each.prompt_name)], each.operations),
    ),
  ];
  if (rows.length === 0) return el("p.muted", "None: this token covers no call.");
  const titles = ["#", "On", "May", "Within"].map((title) => el("th", title));
  const drawn = rows
    .filter((_, index) => index < most || index === diagnostic?.verdict.matched_grant_index)
    .map((draw) => draw());
  const view = el(
    "div",
    el("table.grants", el("thead", el("tr", titles)), el("tbody", drawn)),
    drawn.length < rows.length &&
      button(`Show all ${rows.length} grants`, () =>
        view.replaceWith(grantsView(scope, diagnostic, rows.length)),
      ),
  );
  return view;
}

function row(
  index: string,
  target: Child,
  operations: readonly string[],
  terms: readonly HTMLElement[] = [],
): HTMLElement {
  const within = terms.length > 0 ? terms : el("span.muted", "no limits");
  return el(
    "tr",
    [index, target, operations.join(", "), within].map((cell) => el("td", cell)),
  );
}
