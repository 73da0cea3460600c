// Arguments that meet several argument maps at once. Each value is guessed from the rules, and kept
// if the rules themselves pass it.

import {
  type ArgumentMap,
  type ArgumentRule,
  type Keywords,
  type OneOrMany,
  ruleTest,
} from "#core";
import { keywordsOf, mayBeAbsent, ruleFor } from "../../host/issuing/index.ts";

/** Each guess is tried against every rule. */
const MOST_GUESSES = 64;

export function sampleArguments(maps: readonly ArgumentMap[]): Record<string, unknown> {
  const required = maps
    .flatMap((map) => Object.entries(map))
    .filter(([name, rule]) => name !== "*" && !mayBeAbsent(rule));
  const rulesFor = (name: string): ArgumentRule[] => maps.map((map) => ruleFor(map, name) ?? {});
  const names = new Set(required.map(([name]) => name));
  return Object.fromEntries([...names].map((name) => [name, sampleValue(rulesFor(name))]));
}

function sampleValue(rules: readonly ArgumentRule[]): unknown {
  const guesses = [...guessesFor(rules), "example", "a", 1].slice(0, MOST_GUESSES);
  const tests = rules.map(ruleTest);
  return guesses[
    Math.max(
      guesses.findIndex((guess) => tests.every((test) => test(guess))),
      0,
    )
  ];
}

/** Values that are likely to meet all the rules. */
function guessesFor(rules: readonly ArgumentRule[]): unknown[] {
  const all = rules.map(keywordsOf);
  const written = <Name extends keyof Keywords>(name: Name) =>
    all.flatMap((each) => (each[name] === undefined ? [] : [each[name]]));
  const patterns = (name: "like" | "under" | "url" | "host" | "email" | "command"): string[] =>
    (written(name) as OneOrMany<string>[]).flat();

  const texts = patterns("like").map((like) =>
    like.replace(/\\(.)|\*+/gs, (_, escaped?: string) => escaped ?? "a"),
  );
  const names = ["notes.txt", ...texts.map((text) => text.replace(/.*[/\\]/s, "")), "a"];
  const isList = written("each").length + written("max_items").length > 0;
  const isObject = written("members").length + written("keys").length > 0;
  return [
    ...written("is").flat(),
    ...written("max"),
    ...written("min"),
    ...texts,
    ...patterns("under").flatMap((folder) => [
      ...names.map((name) => inside(folder, name)),
      folder,
    ]),
    ...patterns("url").map((url) => withHost(url.replace(/:\*/, ":8080"))),
    ...patterns("host").map((host) => withHost(host.replace(/\/\d+$/, ""))),
    ...patterns("email").map((email) =>
      withHost(email.replace(/^\*@/, "name@").replace(/\/\d+$/, "")),
    ),
    ...patterns("command").map((command) => command.replace(/ +\.\.\.$/, "").replace(/\*+/g, "a")),
    ...(isList ? [[sampleValue(written("each"))]] : []),
    ...(isObject ? [sampleArguments(written("members"))] : []),
    ...written("any_of").flatMap((choices) => choices.flatMap((rule) => guessesFor([rule]))),
  ];
}

export function inside(folder: string, name: string): string {
  const separator = folder.includes("\\") ? "\\" : "/";
  return `${folder}${folder.endsWith(separator) ? "" : separator}${name}`;
}

function withHost(pattern: string): string {
  return pattern.replace("*.", "www.").replace("*", "example.com");
}
