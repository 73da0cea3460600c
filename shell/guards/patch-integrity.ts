import * as v from "valibot";
import { record } from "../../host/gate/schema.ts";
import { count, patternList } from "../config/schemas.ts";
import { missingArgumentFault } from "./classify.ts";
import { guardOf, NOT_CONCERNED, type ShellGuard } from "./guard.ts";
import { startsFile } from "./patched-files.ts";
import { removesRoot } from "./shell-command.ts";

// Every repetition is bounded, so these are linear on the language's own, faster engine.
const HAZARDS = Object.entries({
  "disables a security check": /disable[ _-]?(?:security|auth(?!or(?!i[sz]))|ssl|tls)/i,
  "skips verification": /skip[ _-]?(?:verif|validation)|rejectUnauthorized["' ]{0,2}: {0,2}false/i,
  "opens a file to everyone": /\bchmod {1,8}(?:-\w{1,8} {1,8})?0?777\b/,
  "evaluates code":
    /(?<![\w.])(?:eval|exec) {0,8}\(|\b(?:window|globalThis|child_process)\.(?:eval|exec)\(/,
  "opens a remote shell": /(?:reverse|bind)[ _-]?shell|\/dev\/tcp\//i,
  "removes the root directory": { test: (text: string) => removesRoot(text.replace(/["']/g, " ")) },
});

export const PatchIntegritySettings = record({
  max_additions: v.optional(count, 1000),
  max_deletions: v.optional(count, 500),
  patterns: patternList,
});

export function patchIntegrity(settings: v.InferOutput<typeof PatchIntegritySettings>): ShellGuard {
  const { max_additions, max_deletions, patterns } = settings;
  const all = [
    ...HAZARDS,
    ...patterns.map((each) => ["matches a pattern of the policy's", each] as const),
  ];

  function faultOf(patch: string): string | undefined {
    const lines = patch.split("\n");
    // An added line may itself start with `++`, so a header is known by the pair and its hunk.
    const changed = lines.filter(
      (_, index) => !startsFile(lines, index) && !startsFile(lines, index - 1),
    );
    const linesWith = (sign: string): number =>
      changed.filter((line) => line.startsWith(sign)).length;
    if (linesWith("+") > max_additions) return `the patch adds more than ${max_additions} lines`;
    if (linesWith("-") > max_deletions) return `the patch deletes more than ${max_deletions} lines`;
    const added = lines.filter((line) => line.startsWith("+")).map((line) => line.slice(1));
    const found = all.find(([, hazard]) => added.some((line) => hazard.test(line)));
    return found && `an added line ${found[0]}`;
  }

  return guardOf("patch-integrity", ({ classification }) => {
    const { kind, patches, lacks } = classification;
    if (kind === "patch" && lacks) return missingArgumentFault(classification);
    return patches.length > 0 ? patches.map(faultOf).find(Boolean) : NOT_CONCERNED;
  });
}
