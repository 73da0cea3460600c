// What release 0.1.0 wrote and showed. write/main.ts makes the folder.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseJson } from "capgate/core";

export const FIXTURES = "e2e/released/0.1.0";

export const ADMIN_SECRET = "an-admin-secret-of-at-least-32-characters";

export const fixtureText = (name) => readFileSync(join(FIXTURES, name), "utf8");
export const fixtureJson = (name) => JSON.parse(fixtureText(name));
export const fixtureLines = (name) => fixtureText(name).trimEnd().split("\n");

/** Each request to a tenant of the released shell, with its answer: `{ as, path, status, body }`. */
export const answersOf = (tenant) =>
  fixtureLines(`shell/${tenant}.answers.jsonl`).map((line) => parseJson(line));

/** An action that was approved and ran, its audit export, and the key of the shell that signed them. */
export function approvedAction() {
  const answers = fixtureLines("shell/busy.answers.jsonl").map((line) => JSON.parse(line));
  const bodyAt = (path) => answers.find((each) => each.path === path).body;
  const path = `/v1/actions/${fixtureJson("shell/known.json").busy.actions.approved}`;
  return {
    action: bodyAt(path),
    audit: bodyAt(`${path}/audit-export`),
    shellKey: bodyAt("/v1/status").kernel_key,
  };
}
