// A rule reads a command's words as they are written, but the agent may have left the project's top.

import { sep } from "node:path";
import { matchesFromRoot, type PathJudge } from "#core";
import type { Evidence, Question, Refusal } from "../../../host/authority/contract.ts";
import type { Reading } from "../disk/reading.ts";
import { isRelative } from "../disk/server-paths.ts";

export const LEADS_ELSEWHERE: Refusal = {
  code: "working_folder_out_of_scope",
  message: "from this working folder, a path in the command leads to a place that is not granted",
};

/** @param reading The disk from the project, where the rules' folders start. */
export function workingFolderRefusal(
  { verdict }: Question,
  evidence: Evidence,
  cwd: string,
  reading: Reading,
): Refusal | undefined {
  const judge: PathJudge = (path, rule) =>
    rule.passes(path) &&
    (!isRelative(path) || reading.meets(reading.target(cwd + sep + path), rule, path));
  const [covering] = matchesFromRoot(evidence.match(judge));
  return covering?.matches.includes(verdict.matched_grant_index) ? undefined : LEADS_ELSEWHERE;
}
