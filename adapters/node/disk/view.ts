// The disk as one check sees it. Each name is looked up once, however many paths go through it.

import { type BigIntStats, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { isAbsolute, parse, sep } from "node:path";
import { fold } from "#core";

/** A file, folder or link that exists. No folder above it is a link. */
export interface Item {
  readonly path: string;
  readonly name: string;
  readonly parent: Item | undefined;
  /** The same under each of its names: another case, a hard link or a second mount. */
  readonly id: string;
  readonly stats: BigIntStats | undefined;
  children?: Map<string, Item | undefined>;
  /** Its names, by their folded form. */
  listing?: ReadonlyMap<string, readonly string[]> | undefined;
}

/** Where a path leads: the last item on it that exists, and the names below that. */
export interface Place {
  readonly item: Item;
  readonly missing: readonly string[];
  /** The links that were followed. */
  readonly links: readonly Item[];
  /** Whether the way is not as it was written, by a link or by another spelling of a name. */
  readonly isDiverted: boolean;
  /** Whether a loop, an unreadable folder or an ambiguous name hides the rest of the way. */
  readonly isUnknown: boolean;
}

const IS_WINDOWS = sep === "\\";
const SEPARATOR = IS_WINDOWS ? /[/\\]/ : "/";

/** More than any system follows. */
const MOST_LINKS = 64;
/** In bytes on Linux, and in UTF-16 units elsewhere. A name can be written four times as long. */
const LONGEST_NAME = 255;
/** Past this many names in one folder, listing it is quicker than asking for each. */
const MANY_NAMES = 256;
/** The three ASCII signs here are what the Kelvin sign and two Greek ones normalize to. */
const HAS_OTHER_FORMS = /[K;`\x80-\uffff]/;

export class DiskView {
  readonly #roots = new Map<string, Item>();

  /**
   * Follows a full path as the system would, so that `..` after a link starts from its target.
   *
   * @param followsLast Otherwise a link at the end is itself the place, as it is to `rm` and `mv`.
   */
  locate(path: string, followsLast = true): Place {
    const ahead: string[] = [];
    const missing: string[] = [];
    const links: Item[] = [];
    let item = this.#start(path, ahead);
    let isRespelt = false;
    let isUnknown = false;
    for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
      if (name === "..") {
        if (missing.pop() === undefined) item = item.parent ?? item;
        continue;
      }
      try {
        const child = missing.length === 0 ? childOf(item, name) : undefined;
        isRespelt ||= child !== undefined && child.name !== name;
        if (child === undefined) missing.push(name);
        else if (!child.stats?.isSymbolicLink() || (!followsLast && ahead.length === 0))
          item = child;
        else if (links.push(child) > MOST_LINKS) throw new Error("a loop of links");
        else item = this.#start(readlinkSync(child.path), ahead, item);
      } catch {
        isUnknown = true;
        missing.push(name);
      }
    }
    return { item, missing, links, isDiverted: isRespelt || links.length > 0, isUnknown };
  }

  /** Where the path leads, and the link itself if it ends in one. */
  placesOf(path: string): Place[] {
    const target = this.locate(path);
    return target.links.length === 0 ? [target] : [target, this.locate(path, false)];
  }

  /** Puts the path's names on the stack, and gives the folder that they start from. */
  #start(path: string, ahead: string[], here?: Item): Item {
    // A target that is not UTF-8 cannot be looked up by its text.
    if (here && path.includes("\ufffd")) throw new Error("an unreadable link");
    const root = isAbsolute(path) ? parse(path).root : "";
    for (const name of path.slice(root.length).split(SEPARATOR).reverse())
      if (name !== "" && name !== ".") ahead.push(name);
    if (here && root === "") return here;
    const id = root.replaceAll("/", sep).toLowerCase();
    const item = this.#roots.get(id) ?? {
      path: id,
      name: "",
      parent: undefined,
      id,
      stats: undefined,
    };
    this.#roots.set(id, item);
    return item;
  }
}

export function isFolder({ item, missing }: Place): boolean {
  return missing.length === 0 && item.stats?.isDirectory() === true;
}

/** The names that lead from `folder` down to `place`, or `undefined` if it does not lie there. */
export function namesBelow(folder: Place, place: Place): string[] | undefined {
  const names: string[] = [];
  let item: Item | undefined = place.item;
  for (; item && item.id !== folder.item.id; item = item.parent) names.push(item.name);
  const all = names.reverse().concat(place.missing);
  const isInside = item && folder.missing.every((name, index) => name === all[index]);
  return isInside ? all.slice(folder.missing.length) : undefined;
}

/** The official filesystem server opens a name's other Unicode form, if only that one exists. */
function childOf(folder: Item, name: string): Item | undefined {
  if (name.length > 4 * LONGEST_NAME || folder.stats?.isDirectory() === false) return undefined;
  folder.children ??= new Map();
  if (folder.children.has(name)) return folder.children.get(name);
  // Windows does not list a file's short name.
  const mayList = folder.children.size > MANY_NAMES && !IS_WINDOWS;
  if (mayList && listingOf(folder)?.has(fold(name)) === false) return undefined;
  const child = itemAt(folder, name) ?? otherFormOf(folder, name);
  folder.children.set(name, child);
  return child;
}

function otherFormOf(folder: Item, name: string): Item | undefined {
  if (!HAS_OTHER_FORMS.test(name)) return undefined;
  const alike = listingOf(folder)?.get(fold(name)) ?? [];
  const [form, second] = alike.filter((each) => each.normalize() === name.normalize());
  if (second !== undefined) throw new Error("an ambiguous name");
  return form === undefined ? undefined : itemAt(folder, form);
}

function itemAt(parent: Item, name: string): Item | undefined {
  const path = parent.parent ? parent.path + sep + name : parent.path + name;
  let stats: BigIntStats | undefined;
  try {
    stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    // Text that is too long to be a name is simply no file.
    if (Buffer.byteLength(name) <= LONGEST_NAME) throw error;
  }
  // Some network file systems number no file.
  return stats && { path, name, parent, id: stats.ino ? `${stats.dev}:${stats.ino}` : path, stats };
}

/** It is `undefined` for a folder that may be entered but not listed. */
function listingOf(folder: Item): Item["listing"] {
  if ("listing" in folder) return folder.listing;
  folder.listing = undefined;
  try {
    const listing = new Map<string, string[]>();
    for (const name of readdirSync(folder.path)) {
      const folded = fold(name);
      listing.get(folded)?.push(name) ?? listing.set(folded, [name]);
    }
    folder.listing = listing;
  } catch {
    // The server cannot list it either, so it finds only exact names.
  }
  return folder.listing;
}
