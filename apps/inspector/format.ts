import { stringifyJson } from "#core";
import { describeTime, visible } from "../../host/kernel/index.ts";
import { el } from "./dom.ts";

export function dateText(seconds: number | bigint): string {
  return describeTime(seconds).replace("T", " ").replace("Z", " UTC");
}

const UNITS = { year: 31_557_600, day: 86_400, hour: 3600, minute: 60 };

function inUnits(seconds: number) {
  const [unit, size] = Object.entries(UNITS).find(([, each]) => Math.abs(seconds) >= 2 * each) ?? [
    "second",
    1,
  ];
  return { count: Math.round(seconds / size), unit: unit as "second" };
}

/** Such as "in 59 minutes" or "2 days ago". */
export function fromNow(seconds: number): string {
  const { count, unit } = inUnits(seconds);
  return new Intl.RelativeTimeFormat("en").format(count, unit);
}

/** Such as "59 minutes later" or "2 days earlier". */
export function fromThen(seconds: number): string {
  const { count, unit } = inUnits(Math.abs(seconds));
  const span = count.toLocaleString("en", { style: "unit", unit, unitDisplay: "long" });
  return `${span} ${seconds > 0 ? "later" : "earlier"}`;
}

/** Indenting multiplies a text by its depth, and nobody reads one this long. */
const LONGEST_INDENTED = 100_000;

/** JSON text, indented without being parsed, which would round a 64-bit integer. */
export function indented(json: string): string {
  if (json.length > LONGEST_INDENTED) return json;
  let depth = 0;
  const newline = (): string => `\n${"  ".repeat(depth)}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\[\]|\{\}|[[\]{},:]/g, (part) => {
    if (part === "{" || part === "[") depth++;
    else if (part === "}" || part === "]") depth--;
    else if (part !== ",") return part === ":" ? ": " : part;
    return part === "}" || part === "]" ? newline() + part : part + newline();
  });
}

export function pretty(value: unknown): string {
  // A list of plain words, such as a grant's operations, reads better on one line.
  return indented(stringifyJson(value)).replace(/\[\n(?: *"\w+",?\n)+ *\]/g, (list) =>
    list.replace(/\s/g, "").replaceAll(",", ", "),
  );
}

/** Written only when it is opened: a token can be a quarter of a megabyte. */
export function jsonView(title: string, value: unknown): HTMLElement {
  const block = el("pre");
  const details = el("details.json", el("summary", title), block);
  details.ontoggle = () => {
    block.textContent = indented(visible(stringifyJson(value)));
  };
  return details;
}

/** A constraint or a limit, as its name and its value. */
export function termView(name: string, value: unknown): HTMLElement {
  const json = value === undefined || value === null ? "" : stringifyJson(value);
  return el("code.term", el("span", name), json && ` ${json}`);
}
