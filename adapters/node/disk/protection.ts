// Refuses a call that could change a protected file, or read a secret one.

import { parse, resolve } from "node:path";
import type { Refusal } from "../../../host/authority/contract.ts";
import { candidatesIn, type ToolUse } from "./candidates.ts";
import { UNKNOWN } from "./links.ts";
import type { ProtectedFiles } from "./protected.ts";
import { fullPath, isFileUrl, isRelative, type Origins } from "./server-paths.ts";
import { commandsIn } from "./strings.ts";
import { isFolder } from "./view.ts";
import { isAboutFolders } from "./words.ts";

const NAMES_IT: Refusal = {
  code: "protected_file",
  message: "it names a file that capgate itself relies on, which no tool may change",
};
const NAMES_ITS_FOLDER: Refusal = {
  code: "protected_file",
  message:
    "it could move or replace a folder that holds one of capgate's own files; name a file inside it",
};
const NAMES_A_SECRET: Refusal = {
  code: "protected_file",
  message:
    "it names a file that holds capgate's or an MCP client's secrets, which no tool may read or change",
};
const SEARCHES_A_SECRET: Refusal = {
  code: "protected_file",
  message:
    "it could search a file that holds capgate's or an MCP client's secrets; give the full path of a narrower folder",
};
const TOO_MANY: Refusal = {
  code: "path_unresolved",
  message:
    "it has too many relative paths, and folders that they may start from, to check them all",
};

/** No system opens a longer path. */
const LONGEST_PATH = 32_768;
/** In characters: what it costs to try a folder beside its length, what is free, and the most. */
const COST = { ofFolder: 64, free: 512, most: 2 ** 24 };

export interface OwnFiles {
  readonly all: ProtectedFiles;
  /** Those among them that may not be read either. */
  readonly secret: ProtectedFiles;
}

export function protectionRefusal(
  call: ToolUse,
  origins: Origins,
  { all, secret }: OwnFiles,
): Refusal | undefined {
  const candidates = candidatesIn(call);
  const named = call.strings.filter(
    ({ role, argument }) => role === "working_folder" || isAboutFolders(argument),
  );
  const entered = commandsIn(call.strings).flatMap(({ words }) =>
    words.filter((_, index) => words[index - 1] === "cd" || words[index - 1] === "pushd"),
  );
  const folders = new Set(named.map(({ text }) => text));
  const relative = candidates.filter(({ text }) => isRelative(text));
  let bases = origins.bases;
  // A command starts in the folder that the call names, and its `cd` goes on from there.
  for (const texts of [folders, new Set(entered)]) {
    if (isTooMuch(bases, [...texts].filter(isRelative).length)) return TOO_MANY;
    const from = { ...origins, bases };
    bases = bases.concat([...texts].flatMap((text) => fullPathsOf(text, from)));
  }
  if (isTooMuch(bases, relative.filter(({ text }) => !folders.has(text)).length)) return TOO_MANY;

  for (const { text, isOnlyRead, isSearched, mayBeAbove, isPutInto } of candidates) {
    for (const path of fullPathsOf(text, folders.has(text) ? origins : { ...origins, bases })) {
      // To look at a share, Windows would sign in to whatever server the path names.
      if (/^\\\\(?![?.]\\[a-z]:)/i.test(path) && !all.areOn(parse(path).root)) continue;
      const stays = mayBeAbove || (isPutInto && isFolder(all.view.locate(path)));
      for (const place of all.view.placesOf(path)) {
        if (place.isUnknown && place.links.length > 0) return UNKNOWN;
        if (secret.includes(place)) return NAMES_A_SECRET;
        if (isSearched && secret.leadsToExisting(place)) return SEARCHES_A_SECRET;
        if (isOnlyRead) continue;
        if (all.includes(place)) return NAMES_IT;
        if (!stays && all.leadsThrough(place)) return NAMES_ITS_FOLDER;
      }
    }
  }
  return undefined;
}

/** Each folder is tried before each relative path, and a call or a client chooses both. */
function isTooMuch(bases: readonly string[], paths: number): boolean {
  const cost = bases.reduce((sum, base) => sum + base.length + COST.ofFolder, 0);
  return (cost - COST.free) * paths > COST.most;
}

/** Each path that some tool would make of the text, with `..` taken before links and after them. */
function fullPathsOf(text: string, { bases, home }: Origins): string[] {
  const cut = text.split("\0", 1)[0] as string;
  const bare = cut.trim().replace(/^["']|["']$/g, "");
  // A reader of URLs drops tabs, and takes a backslash for a slash.
  const url = isFileUrl(bare) && URL.canParse(bare) ? new URL(bare).href : "";
  const paths = new Set<string>();
  for (const spelling of new Set([cut, bare, url, bare.replace(/^file:(?:\/\/)?/i, "")])) {
    if (spelling === "") continue;
    for (const base of isRelative(spelling) ? bases : bases.slice(0, 1)) {
      const path = fullPath(spelling, base, home);
      paths.add(path);
      if (path.length > LONGEST_PATH || path.includes("..")) paths.add(resolve(path));
    }
  }
  return [...paths].filter((path) => path.length <= LONGEST_PATH);
}
