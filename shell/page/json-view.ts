import { isPlainObject, stringifyJson } from "capgate/core";
import { element } from "./dom.ts";

/** Exact to the last digit, and with every character that would take no room written as an escape. */
export function jsonView(value: unknown): HTMLElement {
  const escaped = (char: string): string =>
    char.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const hidden = /(?!\n)[\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu;
  return element("pre", { textContent: indented(value, "\n").replace(hidden, escaped) });
}

function indented(value: unknown, newline: string): string {
  const inner = `${newline}  `;
  const block = (open: string, lines: string[], close: string): string =>
    lines.length === 0 ? open + close : open + inner + lines.join(`,${inner}`) + newline + close;
  if (Array.isArray(value))
    return block(
      "[",
      value.map((item) => indented(item, inner)),
      "]",
    );
  if (!isPlainObject(value)) return stringifyJson(value);
  const member = ([key, item]: [string, unknown]) =>
    `${stringifyJson(key)}: ${indented(item, inner)}`;
  return block("{", Object.entries(value).map(member), "}");
}
