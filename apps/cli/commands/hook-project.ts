// The hook starts wherever the agent has gone with `cd`, and it may have put a policy there.

import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { isInside, withFoldersAbove } from "../../../adapters/node/hook/index.ts";
import { Misuse } from "../exit.ts";

/** @returns The session's first folder, and the folder at which the flags' relative files start. */
export function foldersOf(policy: string, cwd: string): { project: string; start: string } {
  const stated = process.env.CLAUDE_PROJECT_DIR;
  if (stated) return { project: resolve(stated), start: stated };
  const here = process.cwd();
  const [start = here, second] = withFoldersAbove(here).filter(
    (folder) =>
      !isAbsolute(policy) &&
      (folder === here || mayBeProject(folder)) &&
      existsSync(join(folder, policy)),
  );
  if (second !== undefined)
    throw new Misuse(
      `both ${start} and ${second} hold ${policy}; give --policy a full path, or set CLAUDE_PROJECT_DIR`,
    );
  return { project: start === here ? resolve(cwd) : start, start };
}

/** Not the home folder or one above it, nor one such as `/tmp`, where anybody may put a policy. */
function mayBeProject(folder: string): boolean {
  return !isInside(folder, homedir()) && (statSync(folder).mode & 0o002) === 0;
}
