// A server's entries: the tools that run, those of their calls that ask, and the tools that ask.

import { type ArgumentMap, canonicalize, type Keywords, shorten } from "#core";
import { groupBy } from "../../../../host/issuing/index.ts";
import { type Comments, HEADING, NOTE } from "../yaml-text.ts";
import type { Folders } from "./folders.ts";
import { kindsIn, mapFor } from "./rules.ts";
import type { Tool } from "./tools.ts";

type Rule = Keywords & Comments;

export function entriesFor(tools: readonly Tool[], folders: () => Folders): object[] {
  const mapOf = ({ fields }: Tool, isLoose: boolean) => mapFor(fields, { folders, isLoose });
  const entryOf = (group: readonly Tool[], heading: readonly string[], ask: boolean): object => {
    const map = unionOf(group, (tool) => mapOf(tool, ask));
    return {
      [HEADING]: heading,
      tools: group.length === 1 ? group[0]?.name : group.map(({ name }) => name),
      ...(Object.keys(map).length > 0 && { arguments: map }),
      ...(ask && { ask }),
    };
  };

  // A token repeats the folders and secrets in each entry, so tools with the same paths share one.
  const reading = groupsOf(
    tools.filter(({ whyAsk }) => whyAsk === undefined),
    (tool) => canonicalize([false, true].map((isLoose) => pathsOrAll(tool, mapOf(tool, isLoose)))),
  );
  const asking = groupsOf(
    tools.filter(({ whyAsk }) => whyAsk !== undefined),
    (tool) => canonicalize([tool.whyAsk, mapOf(tool, true), tool.fields.map(formKey)]),
  );
  const relative = reading.filter(([tool]) => hasPaths(tool));
  return [
    ...reading.map((group) => entryOf(group, group.map(summaryOf), false)),
    ...relative.map((group) => {
      const heading = [
        "These tools again, for relative paths, which the server resolves in a folder of its choice.",
        "If you know that to be one of the folders above, remove ask.",
      ];
      return withoutNotes(entryOf(group, heading, true));
    }),
    ...asking.map((group) =>
      entryOf(group, [...group.map(summaryOf), `Asks, because ${group[0].whyAsk}`], true),
    ),
  ];
}

function groupsOf(tools: readonly Tool[], keyOf: (tool: Tool) => string): [Tool, ...Tool[]][] {
  return [...groupBy(tools, keyOf).values()];
}

/** Rules to fill in are comments, so they do not tell two maps apart. */
function formKey({ isOptional, form }: Tool["fields"][number]): unknown {
  return [isOptional, kindsIn(form)];
}

function hasPaths({ fields }: Tool): boolean {
  return kindsIn({ fields }).includes("under");
}

function pathsOrAll(tool: Tool, map: ArgumentMap): ArgumentMap {
  const paths = Object.entries(map).filter(([, rule]) => Object.keys(rule).length > 0);
  return hasPaths(tool) ? Object.fromEntries(paths) : map;
}

/** An argument that only some of the tools take says which. */
function unionOf(group: readonly Tool[], mapOf: (tool: Tool) => ArgumentMap): ArgumentMap {
  const found = new Map<string, { rule: Rule; tools: string[] }>();
  for (const tool of group)
    for (const [name, rule] of Object.entries(mapOf(tool)))
      if (!found.get(name)?.tools.push(tool.name))
        found.set(name, { rule: rule as Rule, tools: [tool.name] });
  return Object.fromEntries(
    [...found].map(([name, { rule, tools }]) => {
      const takers = tools.length < group.length ? `(${tools.join(", ")}) ` : "";
      return [name, { ...rule, [NOTE]: takers + (rule[NOTE] ?? "") }];
    }),
  );
}

export function firstSentenceOf(text: string): string {
  return text.trim().split(/(?<=\.)\s|\n\n/, 1)[0] ?? "";
}

function summaryOf({ name, description }: Tool): string {
  const sentence = firstSentenceOf(description);
  return sentence === "" ? name : `${name}: ${shorten(sentence, 100)}`;
}

function withoutNotes(entry: { arguments?: ArgumentMap }): object {
  const rules = Object.entries(entry.arguments ?? {});
  const bare = rules.map(([name, rule]) => [name, { ...(rule as Rule), [NOTE]: undefined }]);
  return { ...entry, arguments: Object.fromEntries(bare) };
}
