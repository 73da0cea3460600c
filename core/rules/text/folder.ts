// A folder of `under`. How it is written says which system's paths can lie in it.

import { asciiLowerCase, inPieces } from "../../text.ts";
import { Work } from "../work.ts";
import { fold, isAscii, normalize } from "./fold.ts";
import { climbs, decodings, hasControl } from "./readings.ts";

/** In a path whose separators are all `/`. A relative path has none. */
const ROOT = /^(?:[a-z]:\/|\/\/?|~\/)?/;
/** A server and a share. `\\.\` and `\\?\` lead to devices, and to any drive. */
const SHARE = /^\/\/(?![.?]\/)[^/]+?\/+?(?!\.(?:\/|$))[^/]/;
/** A stream, a name that Windows would trim, or a device. */
const NOT_A_WINDOWS_FILE =
  /:|(?:[^/]\.| )(?:\/|$)|(?:^|\/)(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³]|con(?:in|out)\$) *?(?:[./]|$)/;

const STEPS_FOR_A_SEGMENT = 8;

export class Folder {
  readonly isWindows: boolean;
  readonly isRelative: boolean;
  readonly #root: string;
  /** For each segment, the spellings that pass. */
  readonly #segments: readonly (readonly string[])[];

  private constructor(path: string, isWindows: boolean) {
    this.isWindows = isWindows;
    this.#root = ROOT.exec(this.#comparable(path))?.[0] ?? "";
    this.isRelative = this.#root === "";
    const names = path.slice(this.#root.length).split(/[/\\]/);
    this.#segments = names
      .filter((name) => name !== "" && name !== ".")
      .map((name) => spellingsOf(name).map((each) => this.#comparable(each)));
  }

  /** A string says why the text is no folder. */
  static read(text: string): Folder | string {
    if (text === "") return 'a folder is not empty; for any relative path, write "."';
    if (hasControl(text)) return "a folder has no control character";
    if (climbs(text, new Work())) return "a folder has no .. segment";
    const folder = new Folder(text === "~" ? "~/" : text, /^(?:[a-z]:|\/\/)|\\/i.test(text));
    const path = folder.#comparable(text);
    const isKnownForm = folder.isWindows
      ? /^[a-z]:\/|^(?![a-z]:|[/~])/.test(path) || SHARE.test(path)
      : !/^~[^/]/.test(path);
    return isKnownForm
      ? folder
      : "a folder is written as /work, C:\\work, \\\\server\\share, ~/work, work or .\\work";
  }

  /**
   * What the path has below this folder, or `undefined` if it does not lie in it.
   *
   * @param value It has no control, and does not climb.
   */
  restOf(value: string, work: Work): string | undefined {
    work.spend(STEPS_FOR_A_SEGMENT + (this.isWindows ? 8 : 1) * value.length);
    const path = this.#comparable(value === "~" ? "~/" : value);
    if (!this.#hasItsForm(path, work)) return undefined;
    let at = this.#root.length;
    for (const spellings of this.#segments) {
      at = endOfName(path, afterEmptySegments(path, at), spellings);
      if (at < 0) return undefined;
    }
    return value.slice(at);
  }

  /** Whether the path fails for a name that Windows would not open as it is written. */
  refusesANameIn(value: string): boolean {
    return (
      this.isWindows && NOT_A_WINDOWS_FILE.test(this.#comparable(value).slice(this.#root.length))
    );
  }

  /** If this folder is inside `outer`, case aside: one list, of the folded names that lead to it. */
  namesBelow(outer: Folder, work: Work): string[][] {
    work.spend(STEPS_FOR_A_SEGMENT * (1 + this.#segments.length));
    if (this.#root !== outer.#root || this.#segments.length <= outer.#segments.length) return [];
    const [names, outerNames] = [this.#foldedNames(work), outer.#foldedNames(work)];
    const isInside = outerNames.every((name, index) => name === names[index]);
    return isInside ? [names.slice(outerNames.length)] : [];
  }

  #foldedNames(work: Work): string[] {
    return this.#segments.map(([name]) => fold(name as string, work));
  }

  #comparable(path: string): string {
    return this.isWindows
      ? inPieces(path, (piece) => asciiLowerCase(piece).replaceAll("\\", "/"))
      : path;
  }

  #hasItsForm(path: string, work: Work): boolean {
    const root = this.#root;
    if (!path.startsWith(root) || (this.isRelative && !startsAsRelative(path, work))) return false;
    // A second slash would start a server's name, or leave the home folder behind.
    if (!this.isWindows) return path[root.length] !== "/" && !path.includes("\\");
    return (root !== "//" || SHARE.test(path)) && !NOT_A_WINDOWS_FILE.test(path.slice(root.length));
  }
}

/** macOS hands out names in either form. Other equivalents, such as the Kelvin sign, are other files. */
function spellingsOf(name: string): string[] {
  return isAscii(name) ? [name] : [name, normalize(name, "NFC"), normalize(name, "NFD")];
}

/** Not `~`, `$HOME`, `@file`, `-rf`, `file:`, `host:` or a quote, however it is read. */
function startsAsRelative(path: string, work: Work): boolean {
  // Most first names are of these characters, and so have one reading.
  if (/^[\w.][\w.-]{0,255}(?:\/|$)/.test(path)) return true;
  const isPlain = (reading: string): boolean =>
    /^[\p{L}\p{Nd}._[(+]/u.test(reading) && !/^[^/:]*?:/.test(reading);
  return decodings(path.split("/", 1)[0] as string, work).every(
    (reading) => isPlain(reading) && isPlain(fold(reading, work)),
  );
}

function afterEmptySegments(path: string, start: number): number {
  let at = start;
  while (path[at] === "/" || (path[at] === "." && path[at + 1] === "/")) at++;
  return at;
}

/** Where the segment that starts at `at` ends, if it has one of these spellings; otherwise -1. */
function endOfName(path: string, at: number, spellings: readonly string[]): number {
  for (const name of spellings) {
    const end = at + name.length;
    // Quicker than `startsWith`, which compares one character at a time.
    if ((end === path.length || path[end] === "/") && path.slice(at, end) === name) return end;
  }
  return -1;
}
