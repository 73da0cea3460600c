// A grant's argument rules, one argument to a line, in the words that a policy has for them.

import { type ArgumentMap, type ArgumentRule, isPlainObject, KEYWORDS, stringifyJson } from "#core";
import type { GrantFinding } from "../../../adapters/browser/public.ts";
import { type Child, el } from "../dom.ts";

/** @param finding How the grant fared. The argument and the keyword that failed are marked. */
export function rulesView(map: ArgumentMap | undefined, finding: GrantFinding | undefined): Child {
  if (map === undefined) return el("p.muted", "any arguments");
  // In a pointer, `~1` is a slash and `~0` a tilde.
  const failed =
    finding?.keyword && finding.pointer?.split("/")[1]?.replaceAll("~1", "/").replaceAll("~0", "~");
  const marked = failed === undefined || Object.hasOwn(map, failed) ? failed : "*";
  const lines = Object.entries(map).map(([name, rule]) => {
    const isMarked = name === marked;
    const title = el(isMarked ? "mark" : "span", nameOf(name));
    return el(
      "p",
      el("code.term", title, " ", ruleView(rule, isMarked ? finding?.keyword : undefined)),
    );
  });
  return lines.length > 0 ? lines : el("p.muted", "no arguments");
}

function ruleView(rule: ArgumentRule, marked?: string): Child {
  if (!isPlainObject(rule)) return valuesOf(rule, " or ");
  const keywords = KEYWORDS.filter((keyword) => Object.hasOwn(rule, keyword));
  if (keywords.length === 0) return "anything";
  return joined(
    keywords.map((keyword) => [
      keyword === marked ? el("mark", keyword) : keyword,
      keyword !== "optional" && [" ", operandView(keyword, rule[keyword], marked)],
    ]),
    "; ",
  );
}

function operandView(keyword: string, value: unknown, marked?: string): Child {
  const inner = (rule: unknown): Child => ["(", ruleView(rule as ArgumentRule, marked), ")"];
  switch (keyword) {
    case "each":
    case "keys":
    case "operands":
      return inner(value);
    case "any_of":
      return joined((value as unknown[]).map(inner), " or ");
    case "members": {
      const members = Object.entries(value as ArgumentMap);
      return [
        "{",
        joined(
          members.map(([name, rule]) => [`${nameOf(name)} `, inner(rule)]),
          ", ",
        ),
        "}",
      ];
    }
    default:
      return valuesOf(value, keyword === "except" || keyword === "not_like" ? ", " : " or ");
  }
}

function nameOf(name: string): string {
  if (name === "*") return "any other";
  return /^[\w.-]+$/.test(name) ? name : stringifyJson(name);
}

/** Strings are quoted, so that `5` and `"5"` differ, and no value passes for a keyword. */
function valuesOf(values: unknown, separator: string): string {
  return (
    [values]
      .flat()
      .map((value) => stringifyJson(value))
      .join(separator) || "nothing"
  );
}

function joined(parts: readonly Child[], separator: string): Child {
  return parts.map((part, index) => [index > 0 && separator, part]);
}
