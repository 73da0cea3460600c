import { Verdict } from "#core";
import type { Evidence } from "./evidence.ts";
import {
  consult,
  Finding,
  type GuardResult,
  revalidate,
  type ShellGuard,
  type ShellGuardContext,
  TIMES_ITSELF,
} from "./guard.ts";

/** A guard that runs others in order. A refusal names the child that raised it. */
export class GuardPipeline implements ShellGuard {
  readonly name = "guard-pipeline";
  readonly [TIMES_ITSELF] = true;
  readonly #guards: readonly ShellGuard[];

  constructor(guards: Iterable<ShellGuard> = []) {
    this.#guards = [...guards];
  }

  /** A deny or an error ends it. After a pending verdict the rest still run, and may deny. */
  async evaluate(context: ShellGuardContext): Promise<GuardResult> {
    const evidence: Evidence[] = [];
    let pending: Finding | undefined;
    for (const guard of this.#guards) {
      const finding = await consult(guard, context);
      evidence.push(...finding.evidence);
      if (finding.verdict === Verdict.Deny)
        return new Finding(Verdict.Deny, evidence, finding.guard, finding.error);
      if (finding.verdict !== Verdict.Allow) pending ??= finding;
    }
    return new Finding(pending?.verdict ?? Verdict.Allow, evidence, pending?.guard ?? this.name);
  }

  async revalidate(context: ShellGuardContext): Promise<void> {
    for (const guard of this.#guards) await revalidate(guard, context);
  }
}
