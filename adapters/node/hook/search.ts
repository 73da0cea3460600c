// `Grep` reads every file below its folder, the excepted ones too. To refuse it would refuse nearly
// every search, so the host is given globs that leave those files out.

import { type Dirent, existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import type { PathRule } from "#core";
import type { Evidence, Refusal } from "../../../host/authority/contract.ts";
import { isInside } from "../disk/is-inside.ts";
import { passedIn } from "../disk/links.ts";
import type { Reading } from "../disk/reading.ts";
import { namesBelow } from "../disk/view.ts";

const MOST = { files: 1_000_000, leftOut: 4000 };

const TOO_LARGE: Refusal = {
  code: "search_too_large",
  message: "its folder has too many files, or excepted files, to check; search a narrower folder",
};

const CANNOT_LEAVE_OUT: Refusal = {
  code: "path_unresolved",
  message:
    "its folder cannot be read, or the working folder would have to be left out of the search; " +
    "search a narrower folder",
};

export class Search {
  readonly #folder: string;
  readonly #written: string;
  readonly #project: string;
  readonly #reading: Reading;
  /** Each as the names that lead down to it. */
  readonly #leftOut: (readonly string[])[] = [];
  /** A glob starts at the folder in which ripgrep runs, and hosts differ in which that is. */
  readonly #starts: readonly string[];

  /** @param written The folder as the policy reads it. */
  constructor(folder: string, written: string, project: string, cwd: string, reading: Reading) {
    this.#folder = folder;
    this.#written = written;
    this.#project = project;
    this.#reading = reading;
    const starts = [folder, cwd, project].flatMap((each) => [each, reading.target(each).item.path]);
    this.#starts = [...new Set(starts)];
  }

  /** Leaves out those of the files that lie below the folder, and gives the others. */
  without(files: readonly string[]): string[] {
    const folder = this.#reading.target(this.#folder);
    return files.filter((file) => {
      const place = this.#reading.target(file);
      const names = namesBelow(folder, place) ?? [];
      if (names.length > 0 && place.missing.length === 0) this.#leftOut.push(names);
      return names.length === 0;
    });
  }

  /** Leaves out what the rules on the folder would not pass. The host's search follows no link. */
  withoutExcepted(evidence: Evidence): Refusal | undefined {
    const place = this.#reading.target(this.#written);
    const rules = [...(passedIn(evidence).paths.get(this.#written) ?? [])];
    if (rules.length === 0 || place.missing.length > 0 || !place.item.stats?.isDirectory())
      return undefined;
    // Through a link, a file has to pass under both of its paths.
    const starts = rules.flatMap((rule): [PathRule, string][] => {
      const real = place.isDiverted ? this.#reading.spellings(place, rule.folders) : [];
      return [...new Set([this.#written, ...real])].map((start) => [
        rule,
        start.replace(/\/$/, ""),
      ]);
    });
    const isIgnored = ignoredIn(this.#project, this.#folder);

    let seen = 0;
    const ahead: string[][] = [[]];
    for (let names = ahead.pop(); names !== undefined; names = ahead.pop()) {
      const entries = entriesOf(join(place.item.path, ...names));
      if (entries === undefined) this.#leftOut.push(names);
      const above = ["", ...names, ""].join("/");
      for (const entry of entries ?? []) {
        const [way, isFolder] = [above + entry.name, entry.isDirectory()];
        if (
          starts.some(([rule, start]) => !rule.passes(start + way)) ||
          (isFolder && isIgnored(way))
        )
          this.#leftOut.push([...names, entry.name]);
        else if (isFolder) ahead.push([...names, entry.name]);
      }
      seen += entries?.length ?? 0;
      if (seen > MOST.files || this.#leftOut.length > MOST.leftOut) return TOO_LARGE;
    }
    const isStart = (names: readonly string[]): boolean =>
      this.#starts.includes(join(this.#folder, ...names));
    return this.#leftOut.some(isStart) ? CANNOT_LEAVE_OUT : undefined;
  }

  /** The last glob that fits a file decides, so ours follow the model's. */
  glob(given: unknown): string | undefined {
    const globs = this.#leftOut.flatMap((names) => {
      const path = join(this.#folder, ...names);
      // As ripgrep does, which in `/a/src` takes `/a/src2/b` for `2/b`.
      return this.#starts.map((start) =>
        path.startsWith(start) ? `!/${literal(path.slice(start.length))}` : `!**/${literal(path)}`,
      );
    });
    return globs.length === 0 ? undefined : [given ?? [], ...new Set(globs)].flat().join(" ");
  }
}

/** The host splits a glob at white space and commas, so a wildcard stands in for each sign. */
function literal(path: string): string {
  return path
    .split(sep)
    .filter(Boolean)
    .join("/")
    .replace(/[^\w./\x80-\uffff-]/g, "?")
    .replace(/[\s\x85\ufffd]+/g, "*");
}

function entriesOf(folder: string): Dirent[] | undefined {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return undefined;
  }
}

/**
 * Folders such as `node_modules`, which the host skips as a rule. To leave one out is far quicker
 * than to look through it.
 */
function ignoredIn(project: string, folder: string): (way: string) => boolean {
  const [git, file] = [join(project, ".git"), join(project, ".gitignore")];
  if (!isInside(project, folder) || !existsSync(git) || !existsSync(file)) return () => false;
  const lines = new Set(readFileSync(file, "utf8").split(/\/?[ \r]*(?:\n|$)/));
  const start = ["", ...relative(project, folder).split(sep).filter(Boolean)].join("/");
  return (way) => {
    const forms = [way.slice(way.lastIndexOf("/") + 1), start + way, (start + way).slice(1)];
    return forms.some((form) => lines.has(form)) && !forms.some((form) => lines.has(`!${form}`));
  };
}
