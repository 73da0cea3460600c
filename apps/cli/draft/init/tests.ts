// A few tests for a draft, which show what it does and go on holding as the user edits it.

import { ruleTest } from "#core";
import type { Folders } from "./folders.ts";
import { EXAMPLES, kindsIn } from "./rules.ts";
import type { Field, Form } from "./schema.ts";
import type { Tool } from "./tools.ts";

export function testsFor(server: string, tools: readonly Tool[], folders: () => Folders): object[] {
  const kindsOf = ({ fields }: Tool): string[] => kindsIn({ fields });
  const test = (name: string, tool: Tool | undefined, expect: string, path = ""): object[] =>
    tool ? [{ name, server, tool: tool.name, arguments: sampleOf(tool.fields, path), expect }] : [];

  // An example's value fails once the user has filled in the rule, so such a tool is the last choice.
  const hasExample = (tool: Tool): boolean => kindsOf(tool).some((kind) => kind in EXAMPLES);
  const hasPaths = (tool: Tool): boolean => kindsOf(tool).includes("under");
  const rankOf = (tool: Tool): number => (hasExample(tool) ? 2 : 0) + (hasPaths(tool) ? 0 : 1);
  const ranked = tools.toSorted((one, other) => rankOf(one) - rankOf(other));
  const reading = ranked.find(({ whyAsk }) => whyAsk === undefined);
  const asking = ranked.find(({ whyAsk }) => whyAsk !== undefined);
  const onPaths = [reading, asking].find((tool) => tool && hasPaths(tool));

  const { inside = [] } = onPaths ? folders() : {};
  const folder = inside[0]?.replace(/[/\\]$/, "");
  const outside = ruleTest({ under: inside })("/etc/passwd") ? "../outside" : "/etc/passwd";
  let unlisted = "unlisted_tool";
  while (tools.some(({ name }) => name === unlisted)) unlisted += "_";
  return [
    ...test("reading runs", reading, "pass", `${folder}/notes.txt`),
    ...test("other work asks", asking, "ask", `${folder}/notes.txt`),
    ...test("a path outside is denied", onPaths, "deny", outside),
    ...test("a secret is denied", onPaths, "deny", `${folder}/.env`),
    { name: "any other tool is denied", server, tool: unlisted, expect: "deny" },
  ];
}

/** Only the arguments that have a rule, since the others may be absent. */
function sampleOf(fields: readonly Field[], path: string): object {
  const ruled = fields.filter(({ form }) => kindsIn(form).some((kind) => kind !== "unchecked"));
  return Object.fromEntries([
    ...fields.flatMap(({ name, fixed, isOptional }) =>
      fixed && !isOptional ? [[name, fixed.sample]] : [],
    ),
    ...ruled.map(({ name, form }) => [name, valueFor(form, path)]),
  ]);
}

function valueFor(form: Form, path: string): unknown {
  const { kind, items, fields = [], hasPathKeys } = form;
  // Of several ways to give the value, it takes one that has the path in it.
  const isApt = (way: Form): boolean =>
    kindsIn(way).includes("under") || (!kindsIn(form).includes("under") && kindsIn(way).length > 0);
  if (kind && isApt({ kind })) return kind === "under" ? path : EXAMPLES[kind].value;
  if (items && isApt(items)) return [valueFor(items, path)];
  return hasPathKeys ? { [path]: "" } : sampleOf(fields, path);
}
