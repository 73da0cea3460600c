// A move or a copy of a folder takes along what no argument names.

import { readdirSync, readlinkSync } from "node:fs";
import { isAbsolute, join, sep } from "node:path";
import type { PathRule } from "#core";
import type { Refusal } from "../../../host/authority/contract.ts";
import type { Paths } from "./links.ts";
import type { ProtectedFiles } from "./protected.ts";
import type { Reading } from "./reading.ts";
import { commandWordsIn, type Mention } from "./strings.ts";
import { isFolder, type Place } from "./view.ts";
import { isDestination, moves, wordsOfName } from "./words.ts";

const MOST_FILES = 100_000;

const refused = (message: string): Refusal => ({ code: "move_out_of_scope", message });
const CARRIES_EXCEPTED = refused("it would move a file into or out of what is excepted");
const CARRIES_LINK = refused("it would move a symbolic link that leads out of the granted folders");
const TOO_LARGE = refused(
  `it would move more than ${MOST_FILES} files, which are too many to check; move them in parts`,
);

export interface Move {
  readonly sources: readonly string[];
  readonly destination: string;
}

/** Where something is before a move, or after it, with the rules that cover that end. */
interface End {
  readonly place: Place;
  readonly rules: readonly PathRule[];
  /** The argument that stands for that end. */
  readonly written: string;
}

export function moveIn(tool: string, strings: readonly Mention[], paths: Paths): Move | undefined {
  if (paths.size < 2) return undefined;
  if (!moves(wordsOfName(tool)) && !moves(commandWordsIn(strings).slice(0, 2))) return undefined;
  const named = strings.find(({ text, argument }) => paths.has(text) && isDestination(argument));
  const all = [...paths.keys()];
  const destination = named?.text ?? (all.at(-1) as string);
  return { sources: all.filter((path) => path !== destination), destination };
}

export class MoveCheck {
  readonly #paths: Paths;
  readonly #reading: Reading;
  readonly #own: ProtectedFiles;
  #left = MOST_FILES;

  constructor(paths: Paths, reading: Reading, own: ProtectedFiles) {
    this.#paths = paths;
    this.#reading = reading;
    this.#own = own;
  }

  refusalOf({ sources, destination }: Move): Refusal | undefined {
    const there = this.#end(destination, this.#reading.target(destination));
    for (const source of sources) {
      const [entry, target] = [this.#reading.entry(source), this.#reading.target(source)];
      if (entry.missing.length > 0) continue;
      // One tool replaces a folder that is there already, and another moves into it.
      for (const to of isFolder(there.place) ? [there, inside(there, entry.item.name)] : [there]) {
        if (entry.item.stats?.isSymbolicLink() && this.#leadsOut(this.#end(source, entry), to))
          return CARRIES_LINK;
        const refusal = isFolder(target) && this.#refusalIn(this.#end(source, target), to);
        if (refusal) return refusal;
      }
    }
    return undefined;
  }

  #refusalIn(folder: End, destination: End): Refusal | undefined {
    // An end that a link has led into another grant's folder has rules that are not known here.
    if (!this.#covers(folder)) return CARRIES_EXCEPTED;
    for (const entry of readdirSync(pathOf(folder.place), { withFileTypes: true })) {
      if (--this.#left < 0) return TOO_LARGE;
      const [from, to] = [inside(folder, entry.name), inside(destination, entry.name)];
      const isCovered = this.#covers(from);
      if (isCovered !== this.#covers(to)) return CARRIES_EXCEPTED;
      // What is excepted at both ends stays out of reach, with all that is in it.
      if (!isCovered) continue;
      if (entry.isSymbolicLink() && this.#leadsOut(from, to)) return CARRIES_LINK;
      const refusal = entry.isDirectory() && this.#refusalIn(from, to);
      if (refusal) return refusal;
    }
    return undefined;
  }

  /** Later calls would see the link, but one that races with the move is checked before it is there. */
  #leadsOut(from: End, to: End): boolean {
    const link = pathOf(from.place);
    const text = readlinkSync(link);
    const later = isAbsolute(text) ? text : join(pathOf(to.place), "..") + sep + text;
    return [link, later].some((path) => {
      const place = this.#reading.view.locate(path);
      if (this.#own.includes(place) || this.#own.leadsThrough(place)) return true;
      return !this.#covers({ ...from, place }) && !this.#covers({ ...to, place });
    });
  }

  #end(path: string, place: Place): End {
    return { place, rules: [...(this.#paths.get(path) ?? [])], written: path };
  }

  #covers({ place, rules, written }: End): boolean {
    return rules.every((rule) => this.#reading.meets(place, rule, written));
  }
}

/** The name is not looked up, so that a large folder costs only its listing. */
function inside({ place, rules, written }: End, name: string): End {
  return { place: { ...place, missing: [...place.missing, name] }, rules, written };
}

function pathOf({ item, missing }: Place): string {
  return join(item.path, ...missing);
}
