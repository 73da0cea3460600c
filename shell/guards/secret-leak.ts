import type * as v from "valibot";
import { isPlainObject, resolvePath, stringifyJson } from "#core";
import { record } from "../../host/gate/schema.ts";
import { patternList } from "../config/schemas.ts";
import { roleOf } from "./arguments.ts";
import { missingArgumentFault } from "./classify.ts";
import { guardOf, NOT_CONCERNED, type ShellGuard } from "./guard.ts";
import { ASSIGNMENTS, CREDENTIALS } from "./secrets.ts";

const TEST_PATH =
  /\/(?:tests?|__tests__)\/[^/]|[_.](?:test\.[^/]{1,64}|spec\.(?:[cm]?[jt]sx?|rb))\/$/;

export const SecretLeakSettings = record({ patterns: patternList });

export function secretLeak({ patterns }: v.InferOutput<typeof SecretLeakSettings>): ShellGuard {
  const own = patterns.map((each) => ["a pattern of the policy's", each] as const);
  const all = [...CREDENTIALS, ...ASSIGNMENTS, ...own];
  return guardOf("secret-leak", ({ classification, request }) => {
    const { kind, paths, names, writes, added, lacks } = classification;
    if (!writes && kind !== "patch") return NOT_CONCERNED;
    if (lacks) return missingArgumentFault(classification);
    const files = [...paths, ...names];
    if (files.length > 0 && files.every((path) => TEST_PATH.test(resolvePath(path))))
      return NOT_CONCERNED;
    // Taking a secret out is no leak, so only what is added counts.
    const texts = kind === "write" ? [...added, ...documentsIn(request.arguments)] : added;
    const found = all.find(([, secret]) => texts.some((text) => secret.test(text)));
    return found && `the ${kind === "patch" ? kind : "write"} holds ${found[0]}`;
  });
}

/** Content that is given as JSON is written as text, where a name and its value stand together. */
function documentsIn(parameters: unknown): string[] {
  return Object.entries(isPlainObject(parameters) ? parameters : {})
    .filter(([key, value]) => roleOf(key) === "content" && typeof value === "object")
    .map(([, value]) => stringifyJson(value));
}
