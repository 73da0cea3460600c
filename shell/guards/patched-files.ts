// The files that a patch names: in git's, the unified, the context and the `*** Add File:` formats.

const NUMBERED_HUNK = /^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@/;
const GIT_HEADER = /^\s*diff --git (.*)/s;
const OTHER_HEADER =
  /^(?:\s*(?:---|\+\+\+|Index:) |(?:rename|copy) (?:from|to|old|new) |\*\*\* (?:\w+ File: |Move to: |(?!Begin Patch|End )))([^\t]+)/;

export function filesPatchedBy(patch: string): string[] {
  const lines = patch.split(/\r?\n/);
  const headers: string[] = [];
  /** From a hunk with no numbers, which a tool that needs them would skip to look for headers. */
  const doubtful: string[] = [];
  let isUnnumbered = false;
  let [oldLeft, newLeft] = [0, 0];
  for (const [index, line] of lines.entries()) {
    const isNewFile = startsFile(lines, index) || startsFile(lines, index - 1);
    if (line.startsWith("@@")) {
      const numbers = NUMBERED_HUNK.exec(line);
      isUnnumbered = numbers === null;
      [oldLeft, newLeft] = numbers ? [Number(numbers[1] ?? 1), Number(numbers[2] ?? 1)] : [0, 0];
      if (numbers) for (const each of doubtful.splice(0)) headers.push(each);
    } else if (isNewFile || !/^(?:[-+ \\]|$)/.test(line)) {
      [oldLeft, newLeft, isUnnumbered] = [0, 0, false];
      for (const each of line.startsWith("****") ? doubtful.splice(0) : []) headers.push(each);
      headers.push(line);
    } else if (isUnnumbered) doubtful.push(line);
    else if (!line.startsWith("\\")) {
      if (!line.startsWith("+")) oldLeft--;
      if (!line.startsWith("-")) newLeft--;
      if (oldLeft < 0 || newLeft < 0) headers.push(line);
    }
  }
  return [...new Set(headers.flatMap(namesIn))].filter((name) => name !== "/dev/null");
}

/** Whatever the hunk before it claims, since some tools count its lines for themselves. */
export function startsFile(lines: readonly string[], index: number): boolean {
  return ["--- ", "+++ ", "@@"].every((start, offset) => lines[index + offset]?.startsWith(start));
}

function namesIn(header: string): string[] {
  const pair = GIT_HEADER.exec(header)?.[1];
  const names =
    pair?.split(/ "?b\//.test(pair) ? / (?="?b\/)/ : " ") ?? OTHER_HEADER.exec(header)?.slice(1);
  return (names ?? []).map((name) => unquoted(name.trim()).replace(/^[ab]\//, ""));
}

/** Git quotes a name as C does. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name
    .slice(1)
    .replace(/\\([0-7]{3})|\\(["\\])|".*/gs, (_, octal, escaped = "") =>
      octal ? String.fromCharCode(Number.parseInt(octal, 8)) : escaped,
    );
}
