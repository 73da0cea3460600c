// `path_prefix`: which strings are paths, and whether they are all under a prefix.

import type { Place } from "../json/value.ts";
import type { KeyRole } from "./key-roles.ts";
import type { Cause, Miss, Rule } from "./rule.ts";
import type { Survey } from "./survey.ts";
import { hasControlCharacter, isFileUrl } from "./url-text.ts";

interface Path {
  readonly place: Place;
  readonly read: string;
  readonly resolved: string;
}

/**
 * The path with empty, `.` and `..` segments resolved: `/a/b/` when absolute, `./a/b/` when not.
 * A path is then under a prefix when its text starts with the prefix's. One that climbs out of its
 * own start gives `""`, which starts with no prefix.
 */
export function resolvePath(path: string): string {
  const segments = [/^[/\\]/.test(path) ? "" : "."];
  for (const segment of path.split(/[/\\]/)) {
    if (segment === "..") segments.pop();
    else if (segment !== "" && segment !== ".") segments.push(segment);
    if (segments.length === 0) return "";
  }
  return `${segments.join("/")}/`;
}

/** Most paths: only letters, digits and mild punctuation, and no segment empty or led by a dot. */
function isPlainPath(path: string): boolean {
  return path !== "" && !path.startsWith(".") && !/[^\w ./-]|\/(?![\w -])/.test(path);
}

function resolvePlainPath(path: string): string {
  return path.startsWith("/") ? `${path}/` : `./${path}/`;
}

/** A `..` segment, as written or once percent-decoded. */
export function climbsDirectories(path: string): boolean {
  return /(?:^|[/\\]|%2f|%5c)(?:\.|%2e){2}(?:$|[/\\]|%2f|%5c)/i.test(path);
}

function startsWithTwoSeparators(path: string): boolean {
  return /^[/\\]{2}/.test(path);
}

/** Chio takes `~/x` and `C:\x` for relative paths, though neither starts where `x` does. */
function hasNamedStart(path: string): boolean {
  return /^(?:~|[a-z]:)/i.test(path);
}

/** Why a file system could resolve the path to somewhere else than Chio does, under any prefix. */
function hazardOf(path: string): Cause | undefined {
  if (hasControlCharacter(path)) return "control_character";
  if (startsWithTwoSeparators(path)) return "network_path";
  if (climbsDirectories(path)) return "parent_segment";
  // Both look relative, and are absolute to a tool that decodes them.
  return isFileUrl(path) || /^%(?:2f|5c)/i.test(path) ? "path_anchored_elsewhere" : undefined;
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
      (this.#highest === this.#lowest ? undefined : missUnder(this.#highest, prefix))
    );
  }
}

function missUnder(path: Path | undefined, prefix: string): Miss | undefined {
  const isUnder = path === undefined || (prefix !== "" && path.resolved.startsWith(prefix));
  return isUnder ? undefined : { cause: "path_outside_prefix", at: path };
}

/** What any number of prefixes need to know of the paths in a call, kept in constant space. */
export class PathSurvey {
  readonly seenByChio = new PathRange();
  readonly skippedByChio = new PathRange();
  hazard: Miss | undefined;
  withSlash: Path | undefined;
  withBackslash: Path | undefined;
  withNamedStart: Path | undefined;
  withoutNamedStart: Path | undefined;

  readKey(key: string, place: Place): void {
    if (/^(?:[/\\~]|\.\.?\/)/.test(key)) this.#add(key, place, this.skippedByChio);
  }

  readString(text: string, role: KeyRole, place: Place): void {
    if (role === "path" || ((text.includes("/") || text.includes("\\")) && !text.includes("://"))) {
      this.#add(text, place, this.seenByChio);
    } else if (
      role === "addedPath" ||
      text === ".." ||
      text === "~" ||
      text.startsWith("/") ||
      isFileUrl(text)
    ) {
      this.#add(text, place, this.skippedByChio);
    }
  }

  #add(read: string, place: Place, range: PathRange): void {
    const isPlain = isPlainPath(read);
    const resolved = isPlain ? resolvePlainPath(read) : resolvePath(read);
    const path: Path = { place, read, resolved };
    range.add(path);
    const cause = isPlain || this.hazard !== undefined ? undefined : hazardOf(read);
    if (cause !== undefined) this.hazard = { cause, at: path };
    if (read.includes("/")) this.withSlash ??= path;
    if (!isPlain && read.includes("\\")) this.withBackslash ??= path;
    if (!isPlain && hasNamedStart(read)) this.withNamedStart ??= path;
    else this.withoutNamedStart ??= path;
  }
}

export class PathPrefixRule implements Rule {
  readonly #resolved: string;
  readonly #allowsSlash: boolean;
  readonly #allowsBackslash: boolean;
  readonly #isNamed: boolean;
  /** `\server\share` is on the current drive, so it is not under `\\server\share`. */
  readonly #isNetwork: boolean;

  constructor(prefix: string) {
    this.#resolved = isPlainPath(prefix) ? resolvePlainPath(prefix) : resolvePath(prefix);
    this.#allowsSlash = !prefix.includes("\\");
    this.#allowsBackslash = !this.#allowsSlash && !prefix.includes("/");
    this.#isNamed = hasNamedStart(prefix);
    this.#isNetwork = startsWithTwoSeparators(prefix);
  }

  ask(survey: Survey): void {
    survey.paths();
  }

  chioMiss(survey: Survey): Miss | undefined {
    const { seenByChio } = survey.paths();
    return seenByChio.isEmpty ? { cause: "no_path" } : seenByChio.missUnder(this.#resolved);
  }

  addedMiss(survey: Survey): Miss | undefined {
    const paths = survey.paths();
    if (paths.hazard !== undefined) return paths.hazard;
    if (this.#isNetwork) return { cause: "network_path" };
    const foreign =
      (this.#allowsSlash ? undefined : paths.withSlash) ??
      (this.#allowsBackslash ? undefined : paths.withBackslash);
    if (foreign !== undefined) return { cause: "foreign_separator", at: foreign };
    const elsewhere = this.#isNamed ? paths.withoutNamedStart : paths.withNamedStart;
    return (
      paths.skippedByChio.missUnder(this.#resolved) ??
      (elsewhere && { cause: "path_anchored_elsewhere", at: elsewhere })
    );
  }
}
