// A host such as `münchen.example` is sent in Punycode by some tools, and as it is by others. Rules
// compare labels exactly, so a policy's pattern is signed in both spellings.

import { type ArgumentMap, isPlainObject } from "#core";
import { listOf, rulesIn } from "./rules.ts";

/** What stands before the name, and the name. */
const NAME_IN: Readonly<Record<string, RegExp>> = {
  host: /^((?:\*\.)?)(.+)/,
  url: /^(.+?:\/\/(?:\*\.)?)([^/:]+)/,
  email: /^(.+?@(?:\*\.)?)(.+)/,
};

/** Changes the map, which has to be a well-formed copy. */
export function addHostSpellings(map: ArgumentMap): void {
  for (const [rule] of rulesIn(map, undefined)) {
    if (!isPlainObject(rule)) continue;
    for (const [keyword, nameIn] of Object.entries(NAME_IN)) {
      const written = listOf(rule[keyword] as string | string[] | undefined);
      const spellings = new Set(written.flatMap((pattern) => spellingsOf(pattern, nameIn)));
      if (spellings.size > new Set(written).size)
        Object.assign(rule, { [keyword]: [...spellings] });
    }
  }
}

function spellingsOf(pattern: string, nameIn: RegExp): string[] {
  const [start = "", before = "", name = ""] = nameIn.exec(pattern) ?? [];
  if (!/[^\0-\x7f]/.test(name) || !URL.canParse(`http://${name}`)) return [pattern];
  const names = [name, name.toLowerCase().normalize(), new URL(`http://${name}`).hostname];
  // `URL` makes a star of a full-width one, and that would be a wildcard.
  return names
    .filter((each) => !each.includes("*"))
    .map((each) => before + each + pattern.slice(start.length));
}
