// `capgate/policy`. It is an entry of its own, so that the YAML library stays out of the others.

import { compileTemplate } from "./claims.ts";
import { readPolicyFile } from "./file/policy-file.ts";
import type { Policy } from "./format.ts";

export { PolicyError } from "./file/policy-error.ts";
export type { Policy, PolicyEntry, PolicyRoute, PolicyTest } from "./format.ts";

/**
 * Reads the text of a policy file, in YAML 1.2 or JSON, for `issue`, `delegate` and the roles of
 * `createExchange`.
 *
 * @throws {PolicyError} for the first mistake, with its line, its column and the likely fix.
 */
export function parsePolicy(text: string): Policy {
  if (typeof text !== "string")
    throw new TypeError('parsePolicy takes the text of a file, as readFile(name, "utf8") gives it');
  return readPolicyFile(text, compileTemplate).policy;
}
