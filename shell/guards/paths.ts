// `forbidden-path` and `path-allowlist`. Both are lexical: neither can see a symbolic link.

import type * as v from "valibot";
import { resolvePath } from "#core";
import { list, optional, record, text } from "../../host/gate/schema.ts";
import { patternList } from "../config/schemas.ts";
import { type Classification, missingArgumentFault, withKindHint } from "./classify.ts";
import { coveredBy } from "./covered-by.ts";
import { guardOf, NOT_CONCERNED, type ShellGuard } from "./guard.ts";
import { isOnFiles } from "./kinds.ts";

/** On a path as `resolvePath` writes it, in lower case: every segment is between two slashes. */
const FORBIDDEN = new RegExp(
  [
    String.raw`/\.(?:ssh|aws|gnupg|kube|docker|password-store|1password)/`,
    String.raw`/(?:id_(?:rsa|ed25519|ecdsa)[^/]*|\.env(?:\.(?!(?:example|sample|template)/)[^/]*)?|\.git-credentials|\.gitconfig|\.npmrc)/$`,
    String.raw`^(?:/private|/proc/[^/]+/root)?/etc/(?:(?:shadow|passwd)-?|sudoers(?:\.d)?)/`,
    "/appdata/(?:roaming|local)/microsoft/(?:credentials|protect|vault|crypto|systemcertificates)/",
    "/windows/system32/config/(?:regback/)?(?:sam|security|system)/",
    String.raw`/ntuser\.dat[^/]*/$`,
  ].join("|"),
);

/** Forbidden too, but they also turn up in prose and in code: `pass/fail`, `a.reg`. */
const FORBIDDEN_IF_PATH = /\/pass\/[^/]|\.reg\/$/;

export const ForbiddenPathSettings = record({
  /** More to forbid, and what to let through after all. Each is tried on the resolved path. */
  patterns: patternList,
  exceptions: patternList,
});
export type ForbiddenPathSettings = v.InferOutput<typeof ForbiddenPathSettings>;

export function isForbidden(
  path: string,
  { patterns, exceptions }: ForbiddenPathSettings,
  isSurelyPath = true,
): boolean {
  return readingsOf(path).some((resolved) => {
    const isFound = (each: { test(text: string): boolean }) =>
      each.test(resolved.replace(/^\.\/|\/$/g, ""));
    const lowered = resolved.toLowerCase();
    return (
      (FORBIDDEN.test(lowered) ||
        (isSurelyPath && FORBIDDEN_IF_PATH.test(lowered)) ||
        patterns.some(isFound)) &&
      !exceptions.some(isFound)
    );
  });
}

/** As written, and as a tool would take it that decodes URLs, or ignores what Windows and C ignore. */
function readingsOf(path: string): string[] {
  const lenient = path
    .trim()
    .replace(/^file:(?:\/\/[^/]*)?/i, "")
    .replace(/%([0-7][\da-f])/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
    .replace(/\0.*|::\$data$/is, "")
    .replace(/(?<=[^./\\ ])[. ]+(?=[/\\]|$)/g, "");
  return [...new Set([path, lenient].flatMap(withPosixReading))].map(resolveFromAnywhere);
}

/** There, `..` undoes all of `a\b`, which is one name, and may climb out of `~`. */
function withPosixReading(path: string): string[] {
  if (!path.includes("..")) return [path];
  return [path, path.replaceAll("\\", "_").replace(/^~[^/]*/, ".")];
}

/** Nobody knows how far it is to the root, so a path that climbs out is taken to get there. */
function resolveFromAnywhere(path: string): string {
  const room = () => "/\0".repeat(path.split("..").length);
  return resolvePath(path) || resolvePath(`${room()}/${path}`).replaceAll("/\0", "");
}

export function touchesForbidden(
  { paths, names, doubtful }: Classification,
  settings: ForbiddenPathSettings,
): boolean {
  const labels = new Set(doubtful);
  return [...paths, ...names].some((path) => isForbidden(path, settings, !labels.has(path)));
}

export function forbiddenPath(settings: ForbiddenPathSettings): ShellGuard {
  return guardOf("forbidden-path", ({ classification }) => {
    const { kind, paths, names, lacks } = classification;
    if (lacks === "path") return missingArgumentFault(classification);
    if (paths.length + names.length === 0) return NOT_CONCERNED;
    return touchesForbidden(classification, settings)
      ? `the ${isOnFiles(kind) ? kind : "call"} touches a forbidden path`
      : undefined;
  });
}

/**
 * A patch's relative names start where the call's path says: at the folder that makes one of them
 * that path, or else at the path itself. With no path, or several, they stay as they are.
 */
function placedPaths({ paths, patched }: Classification): readonly string[] {
  const [given, ...others] = new Set(paths.slice(0, paths.length - patched.length));
  if (given === undefined || others.length > 0) return paths;
  const same = patched.find((name) => given === name || given.endsWith(`/${name}`));
  const folder = same ? given.slice(0, -same.length) : given.replace(/\/?$/, "/");
  // Copying a long folder for each name would take more than linear time.
  if (folder.length * patched.length > 2 ** 22) return paths;
  return [given, ...patched.map((name) => (/^(?:[/\\~]|\w+:)/.test(name) ? name : folder + name))];
}

const prefixes = optional(list(text));

/** Path prefixes. A kind without a list is not restricted by it; `patch` defaults to `write`. */
export const PathAllowlistSettings = record({ read: prefixes, write: prefixes, patch: prefixes });

export function pathAllowlist(settings: v.InferOutput<typeof PathAllowlistSettings>): ShellGuard {
  const { read, write, patch = write } = settings;
  const under = (roots: readonly string[] | undefined) =>
    roots &&
    coveredBy(
      roots.map((value) => ({ type: "path_prefix", value })),
      "path",
    );
  const lists = { read: under(read), write: under(write), patch: under(patch) };

  return guardOf("path-allowlist", ({ classification, session_filesystem_roots }) => {
    const { kind, names } = classification;
    const inSession = under(session_filesystem_roots);
    // A tool that is not known to only read, or only write, may do either.
    const uses = isOnFiles(kind) ? [kind] : (["read", "write"] as const);
    if (!inSession && !uses.some((use) => lists[use])) return NOT_CONCERNED;
    const placed = placedPaths(classification);
    // With no path to stand in, a file tool's relative name could be anywhere.
    const paths = placed.length === 0 && isOnFiles(kind) ? names : placed;
    if (paths.length === 0) return isOnFiles(kind) ? "the call names no path" : NOT_CONCERNED;
    const isOutside = (isInside?: (path: string) => boolean) => isInside && !paths.every(isInside);
    const missed = uses.find((use) => isOutside(lists[use]));
    const limit = isOutside(inSession) ? "session's roots" : missed && `${missed} allowlist`;
    return limit && withKindHint(`a path is outside the ${limit}`, classification);
  });
}
