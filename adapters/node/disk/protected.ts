// The files that the checks themselves rest on. Each is known by identity, under any name.

import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { fold } from "#core";
import type { KnownFiles } from "./known-files.ts";
import { type DiskView, type Item, namesBelow, type Place } from "./view.ts";

/** Files that are protected in every folder. The patterns are for a folded full path, with `/`. */
export interface ProtectedNames {
  readonly files: RegExp;
  /** The folders in which a file would have such a name. */
  readonly folders: RegExp;
}

export class ProtectedFiles {
  readonly view: DiskView;
  readonly #paths: readonly string[];
  readonly #known: KnownFiles;
  readonly #names: ProtectedNames | undefined;
  #places: readonly Place[] | undefined;

  constructor(view: DiskView, paths: Iterable<string>, known: KnownFiles, names?: ProtectedNames) {
    this.view = view;
    this.#paths = [...paths];
    this.#known = known;
    this.#names = names;
  }

  /** Whether it is one of the files, or lies in one of the folders. */
  includes(place: Place): boolean {
    if (this.#isNamed(place, this.#names?.files)) return true;
    return this.#near(place).some(
      (own) => liesIn(own, place) || this.#isLinkedFrom(own, place.item),
    );
  }

  /** Whether it is a folder or a link on the way to one of them. */
  leadsThrough(place: Place): boolean {
    if (this.#isNamed(place, this.#names?.folders)) return true;
    return this.#near(place).some((own) => isOnTheWay(own, place));
  }

  /** The same, to one that exists. */
  leadsToExisting(place: Place): boolean {
    return this.#near(place).some((own) => own.missing.length === 0 && isOnTheWay(own, place));
  }

  areOn(root: string): boolean {
    return this.#paths.some((path) => fold(resolve(path)).startsWith(fold(root)));
  }

  #near(place: Place): readonly Place[] {
    const locate = (path: string): Place => this.view.locate(resolve(path));
    this.#places ??= this.#paths.map(locate);
    return this.#places.concat(this.#known.near(place).map(locate));
  }

  /** By its own path, or by its path through one of the links that led to it. */
  #isNamed(place: Place, pattern: RegExp | undefined): boolean {
    if (pattern === undefined) return false;
    const throughLinks = [...new Set(place.links)].flatMap(({ path }) => {
      const names = namesBelow(this.view.locate(path), place);
      return names ? [[path, ...names]] : [];
    });
    return [[place.item.path, ...place.missing], ...throughLinks].some((parts) =>
      pattern.test(fold(parts.join("/")).replace(/[/\\]+/g, "/")),
    );
  }

  /** Whether the item is a hard link to a file in the folder. */
  #isLinkedFrom({ item: folder, missing }: Place, { id, stats }: Item): boolean {
    if (!stats?.isFile() || stats.nlink < 2n || missing.length > 0 || !folder.stats?.isDirectory())
      return false;
    return readdirSync(folder.path, { recursive: true, encoding: "utf8" }).some(
      (name) => this.view.locate(join(folder.path, name)).item.id === id,
    );
  }
}

function liesIn(own: Place, { item, missing }: Place): boolean {
  if (own.missing.length > 0) return own.item.id === item.id && startsWith(missing, own.missing);
  return isAtOrBelow(item, own.item);
}

function isOnTheWay(own: Place, { item, missing }: Place): boolean {
  if (missing.length > 0) return own.item.id === item.id && startsWith(own.missing, missing);
  return isAtOrBelow(own.item, item) || own.links.some((link) => isAtOrBelow(link, item));
}

function isAtOrBelow(item: Item, folder: Item): boolean {
  for (let each: Item | undefined = item; each; each = each.parent)
    if (each.id === folder.id) return true;
  return false;
}

/** A name that does not exist yet may come to be the same file in another case. */
function startsWith(names: readonly string[], start: readonly string[]): boolean {
  return start.every((name, index) => fold(name) === fold(names[index] ?? ""));
}
