// `path_prefix`: which strings are paths, and whether they are all under a prefix.

import type { Place } from "../../json/value.ts";
import type { ArgumentWalk, Collector } from "../argument-walk.ts";
import type { Argument, Miss } from "../miss.ts";
import type { KeyRole } from "../text/key-roles.ts";
import { climbsLikePath } from "../text/parent-segment.ts";
import {
  type Anchor,
  anchorOf,
  isPlainPath,
  pathHazardOf,
  resolvePath,
  startsLikePath,
} from "../text/path.ts";
import type { Rule } from "./rule.ts";

interface Path extends Argument {
  readonly anchor: Anchor;
  readonly resolved: string;
}

function resolvePlainPath(path: string): string {
  return path.startsWith("/") ? `${path}/` : `./${path}/`;
}

/** Most keys and short strings, which nothing could read as more than a name: one test saves many. */
function isWords(text: string): boolean {
  return text.length <= 64 && !/[^\w -]/.test(text);
}

function plainAnchorOf(path: string): Anchor {
  return path.startsWith("/") ? "root" : "relative";
}

/**
 * Stands for any number of paths. Texts with a given start are neighbours in sorted order, so when
 * the lowest and the highest are under a prefix, all are.
 */
class PathRange {
  #lowest: Path | undefined;
  #highest: Path | undefined;

  get isEmpty(): boolean {
    return this.#lowest === undefined;
  }

  add(path: Path): void {
    if (this.#lowest === undefined || path.resolved < this.#lowest.resolved) this.#lowest = path;
    if (this.#highest === undefined || path.resolved > this.#highest.resolved) this.#highest = path;
  }

  missUnder(prefix: string): Miss | undefined {
    return (
      missUnder(this.#lowest, prefix) ??
      // Most calls have one path.
      (this.#highest === this.#lowest ? undefined : missUnder(this.#highest, prefix))
    );
  }
}

function missUnder(path: Path | undefined, prefix: string): Miss | undefined {
  const isUnder = path === undefined || (prefix !== "" && path.resolved.startsWith(prefix));
  return isUnder ? undefined : { cause: "path_outside_prefix", at: path };
}

/** What any number of prefixes need to know of the paths in a call, kept in constant space. */
class PathCollector implements Collector {
  readonly seenByChio = new PathRange();
  readonly skippedByChio = new PathRange();
  hazard: Miss | undefined;
  withSlash: Path | undefined;
  withBackslash: Path | undefined;
  #first: Path | undefined;
  #firstWithOtherAnchor: Path | undefined;

  readKey(key: string, place: Place): void {
    if (isWords(key)) return;
    if (key.startsWith("~") || startsLikePath(key) || climbsLikePath(key))
      this.#add(key, place, true, this.skippedByChio);
  }

  readText(text: string, role: KeyRole, place: Place): void {
    if (role === undefined && isWords(text)) return;
    if (role === "path" || ((text.includes("/") || text.includes("\\")) && !text.includes("://"))) {
      this.#add(text, place, false, this.seenByChio);
    } else if (
      role === "addedPath" ||
      text === "~" ||
      startsLikePath(text) ||
      climbsLikePath(text)
    ) {
      this.#add(text, place, false, this.skippedByChio);
    }
  }

  /** A path that does not start at this anchor, if there is one. */
  notAnchoredAt(anchor: Anchor): Path | undefined {
    return this.#first?.anchor === anchor ? this.#firstWithOtherAnchor : this.#first;
  }

  #add(text: string, place: Place, isKey: boolean, range: PathRange): void {
    const isPlain = isPlainPath(text);
    const resolved = isPlain ? resolvePlainPath(text) : resolvePath(text);
    const anchor = isPlain ? plainAnchorOf(text) : anchorOf(text);
    const path: Path = { place, text, isKey, resolved, anchor };
    range.add(path);
    const cause = isPlain || this.hazard !== undefined ? undefined : pathHazardOf(text);
    if (cause !== undefined) this.hazard = { cause, at: path };
    if (text.includes("/")) this.withSlash ??= path;
    if (!isPlain && text.includes("\\")) this.withBackslash ??= path;
    this.#first ??= path;
    if (anchor !== this.#first.anchor) this.#firstWithOtherAnchor ??= path;
  }
}

export class PathPrefixRule implements Rule {
  readonly #resolved: string;
  readonly #anchor: Anchor;
  readonly #allowsSlash: boolean;
  readonly #allowsBackslash: boolean;

  constructor(prefix: string) {
    this.#resolved = isPlainPath(prefix) ? resolvePlainPath(prefix) : resolvePath(prefix);
    this.#anchor = anchorOf(prefix);
    // Only Windows has drives and shares, and it takes either separator.
    const isWindows = this.#anchor === "drive" || this.#anchor === "share";
    this.#allowsSlash = isWindows || !prefix.includes("\\");
    this.#allowsBackslash = isWindows || (prefix.includes("\\") && !prefix.includes("/"));
  }

  prepare(walk: ArgumentWalk): void {
    walk.collector(PathCollector);
  }

  chioMiss(walk: ArgumentWalk): Miss | undefined {
    const { seenByChio } = walk.collector(PathCollector);
    return seenByChio.isEmpty ? { cause: "no_path" } : seenByChio.missUnder(this.#resolved);
  }

  addedMiss(walk: ArgumentWalk): Miss | undefined {
    const paths = walk.collector(PathCollector);
    if (paths.hazard !== undefined) return paths.hazard;
    const elsewhere = paths.notAnchoredAt(this.#anchor);
    if (elsewhere !== undefined && (elsewhere.anchor === "share" || this.#anchor === "share"))
      return { cause: "network_path", at: elsewhere };
    const foreign =
      (this.#allowsSlash ? undefined : paths.withSlash) ??
      (this.#allowsBackslash ? undefined : paths.withBackslash);
    if (foreign !== undefined) return { cause: "foreign_separator", at: foreign };
    return (
      paths.skippedByChio.missUnder(this.#resolved) ??
      (elsewhere && { cause: "path_anchored_elsewhere", at: elsewhere })
    );
  }
}
