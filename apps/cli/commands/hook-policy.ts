// To read a policy takes longer than all else that the hook does, so its compiled form is kept.

import { createHash } from "node:crypto";
import { accessSync, constants, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseJson, type Scope, stringifyJson } from "#core";
import { stateFolder } from "../../../adapters/node/hook/index.ts";
import { readTextNow } from "../input.ts";
import { policyIn } from "../policy-file.ts";

const hash = (text: string): string => createHash("sha256").update(text).digest("hex");

export async function scopeOf(file: string): Promise<Scope> {
  // Node cannot exit while it waits for a file in the background, and the watchdog would be gone.
  const text = readTextNow(file);
  const cache = join(stateFolder(), "hook-policies", hash(file));
  // The name of this bundle changes with its code. The hash also shows a write that is half done.
  const sealed = (json: string): string => `${hash(import.meta.url + text + json)}\n${json}`;
  try {
    // Whoever cannot change the policy must not get to do so through the cache.
    accessSync(file, constants.W_OK);
    const kept = readFileSync(cache, "utf8");
    const json = kept.slice(kept.indexOf("\n") + 1);
    if (kept === sealed(json)) return parseJson(json) as Scope;
  } catch {
    // There is no cache to use.
  }
  const { scope } = await policyIn(text, file);
  try {
    mkdirSync(dirname(cache), { recursive: true, mode: 0o700 });
    writeFileSync(cache, sealed(stringifyJson(scope)), { mode: 0o600 });
  } catch {
    // The next call is only slower.
  }
  return scope;
}
