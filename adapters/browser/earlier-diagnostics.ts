// Version 0.1.0 quoted any string that a rule took for a path, be it source code or a URL with a
// password in it. Its diagnostics, which have no `chain`, are still in histories and in files.

import type { GrantFinding } from "#core";
import type { Diagnostic } from "../../host/kernel/diagnostic.ts";

/** A setting, a login, a labelled value or markup. */
const NOT_A_NAME = /[=;#\n"{<]|^[^:]*:[^@]*@|^\s*[\w+.-]{2,}:/;

/** Leaves of the call only what is plainly a path, a host or an argument's name. */
export function withoutUnsafeText(diagnostic: Diagnostic): Diagnostic {
  if ("chain" in (diagnostic.verdict as object)) return diagnostic;
  const grants = diagnostic.grants.map(safeFinding);
  // The hint quotes one of the pointers.
  const hadUnsafeKey = grants.some(
    ({ pointer }, index) => pointer !== diagnostic.grants[index]?.pointer,
  );
  return { ...diagnostic, grants, hint: hadUnsafeKey ? "Check the call again." : diagnostic.hint };
}

function safeFinding(finding: GrantFinding): GrantFinding {
  const { pointer = "", read, detail = "" } = finding;
  const safe = { ...finding, read: read && safePartOf(read, pointer) };
  if (safe.read === undefined) delete safe.read;
  const shown = pointer.replace(/[^/]+/g, (key) => (isUnsafeKey(key) ? "…" : key));
  if (shown === pointer) return safe;
  return { ...safe, pointer: shown, detail: shown + detail.slice(pointer.length) };
}

/** In a pointer, `~1` is a slash. */
function isUnsafeKey(key: string): boolean {
  return /[=;#?"<]|~1~1|^[^:]*:[^@]*@/.test(key);
}

function safePartOf(read: string, pointer: string): string | undefined {
  if (read.includes("://") || read.startsWith("//")) {
    // A password with a slash in it would make the user's name look like the host.
    const url = read.replace("//…@", "//");
    return url.includes("@") ? undefined : /^(?:\w+:)?\/\/[\w.-]+/.exec(url)?.[0];
  }
  if (NOT_A_NAME.test(read)) return undefined;
  // These keys hold code and prose as often as paths.
  const mayBeText = /\/(?:src|source|dest|destination)(?:\/\d+)*$/i.test(pointer);
  const isPath = /^(?:~|\.\.?|[a-z]:)?[/\\][^\s*/]|^[\w./\\-]*\.[a-z]{1,5}$/i.test(read);
  return mayBeText && !isPath ? undefined : read;
}
