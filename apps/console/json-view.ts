import { isPlainObject, stringifyJson } from "#core";
import { asEscapes } from "../../host/kernel/index.ts";
import { element } from "./dom.ts";

/** Exact to the last digit, and with every character that would take no room written as an escape. */
export function jsonView(value: unknown): HTMLElement {
  const hidden = /(?!\n)[\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu;
  return element("pre", { textContent: indented(value, "\n").replace(hidden, asEscapes) });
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
