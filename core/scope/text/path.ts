// How a file system, or a tool in front of one, would read a string as a path.

import { inPieces } from "../../text.ts";
import type { Cause } from "../miss.ts";
import { climbs } from "./parent-segment.ts";
import { decodeTwice } from "./percent-decode.ts";
import { hasControlCharacter, isFileUrl, trimStart } from "./url.ts";

/**
 * Where a path starts. Chio knows only absolute and relative: it takes `~/x` and `C:\x` for
 * relative paths, and `\\server\share` for `/server/share`.
 */
export type Anchor = "relative" | "root" | "home" | "drive" | "share" | "device";

export function anchorOf(path: string): Anchor {
  if (/^[/\\]{2}/.test(path)) {
    // Chio drops an empty or `.` segment, but Windows reads it as the server's or the share's name.
    return /^[/\\]{2}(?:[^/\\]+[/\\])?\.?[/\\]|^[/\\]{2}\.?$/.test(path) ? "device" : "share";
  }
  if (/^[/\\]/.test(path)) return "root";
  if (path.startsWith("~")) return "home";
  return /^[a-z]:/i.test(path) ? "drive" : "relative";
}

/**
 * Only letters, digits and mild punctuation, and no segment empty or led by a dot or a space. Most
 * paths are, and have nothing to resolve and no hazard to search for.
 */
export function isPlainPath(path: string): boolean {
  return path !== "" && !/^[. ]|[^\w ./-]|\/(?![\w-])/.test(path);
}

/** Whether a string or a key starts as only a path does, whatever else it holds. */
export function startsLikePath(text: string): boolean {
  return /^\s*(?:[/\\]|[~.][/\\]|[a-z]:[/\\]|%(?:25)?(?:2f|5c))/i.test(text) || isFileUrl(text);
}

/** Why a tool could resolve the path to somewhere else than Chio does, under any prefix. */
export function pathHazardOf(path: string): Cause | undefined {
  if (hasControlCharacter(path)) return "control_character";
  const anchor = anchorOf(path);
  if (anchor === "device") return "network_path";
  if (climbs(path)) return "parent_segment";
  const start = startOnceCleaned(path);
  const isMoved = anchor === "relative" && anchorOf(start) !== anchor;
  return isMoved || isFileUrl(start) ? "path_anchored_elsewhere" : undefined;
}

/** The start of the path for a tool that decodes, trims or normalizes it. */
function startOnceCleaned(path: string): string {
  const decoded = decodeTwice(path);
  return trimStart(decoded).slice(0, "file:".length).normalize("NFKC");
}

/**
 * The path with empty, `.` and `..` segments resolved: `/a/b/` when absolute, `./a/b/` when not.
 * A path is then under a prefix when its text starts with the prefix's. One that climbs out of its
 * own start gives `""`, which starts with no prefix.
 */
export function resolvePath(path: string): string {
  // Most paths have no backslash, and are then not copied.
  const slashed = path.includes("\\")
    ? inPieces(path, (piece) => piece.replaceAll("\\", "/"))
    : path;
  // Read backwards, a segment is known to stay as soon as it is met, and so can be joined early. An
  // array of all the segments of an 8 MiB path would not fit a Worker.
  let resolved = "";
  let kept: string[] = [];
  let owed = 0;
  for (let end = slashed.length; end > 0; ) {
    const start = slashed.lastIndexOf("/", end - 1) + 1;
    const segment = slashed.slice(start, end);
    end = start - 1;
    if (segment === "" || segment === ".") continue;
    if (segment === "..") owed++;
    else if (owed > 0) owed--;
    else if (kept.push(segment) === 1024) [resolved, kept] = [joinBackwards(kept) + resolved, []];
  }
  return owed > 0 ? "" : `${slashed.startsWith("/") ? "/" : "./"}${joinBackwards(kept)}${resolved}`;
}

function joinBackwards(segments: string[]): string {
  return segments.length === 0 ? "" : `${segments.reverse().join("/")}/`;
}
