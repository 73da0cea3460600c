import type { Denial } from "#core";
import type { Backend } from "../crypto/backend.ts";
import type { Call } from "./call.ts";
import { type Ancestors, Checker, type Credentials, isDenial } from "./checker.ts";
import { type Diagnostic, diagnose, type ExplainOptions, inputsOf } from "./diagnostic.ts";
import { type KernelLimits, type KernelOptions, readingOptions, readSettings } from "./options.ts";
import type { TokenInput } from "./token-text.ts";
import { toWireVerdict, type WireVerdict } from "./wire-verdict.ts";

/** No method throws over a token or a call: bad input is a deny with a code. */
export interface Kernel {
  /** Whether the token covers the call. A pass is `pending_approval`, which authorizes nothing. */
  check(token: TokenInput, call: Call): Promise<WireVerdict>;
  /** Verifies a token's signatures once, for any number of synchronous checks. */
  load(token: TokenInput, ancestors?: Ancestors): Promise<Capability>;
  /** The verdict that `check` gives, with how each step and grant fared, and a hint. */
  explain(token: TokenInput, call: Call, options?: ExplainOptions): Promise<Diagnostic>;
  /** The limits in force. */
  readonly limits: KernelLimits;
}

export interface Capability {
  /** The verdict that `kernel.check` would give now. The clock is read each time. */
  check(call: Call): WireVerdict;
  /** Unix seconds, or `null` unless a trusted issuer signed the token. */
  readonly expiresAt: number | null;
  /** Why the token did not verify when it was loaded, or `null` if it did. */
  readonly problem: Denial | null;
}

export function createKernelOn(backend: Backend, options: KernelOptions): Kernel {
  return kernelOf(createChecker(backend, options));
}

/** @throws {TypeError} on a bad option. */
export function createChecker(backend: Backend, options: KernelOptions): Checker {
  return readingOptions("createKernel", () => new Checker(backend, readSettings(options, backend)));
}

export function kernelOf(checker: Checker): Kernel {
  return {
    limits: checker.settings.limits,

    async check(token, given) {
      const call = checker.readCall(given);
      const credentials = checker.verifySignatures(
        isDenial(call) ? call : checker.readCredentials(token, call),
      );
      // An `await` of nothing would add a twentieth to the time that a known token takes.
      return toWireVerdict(
        checker.evaluate(credentials instanceof Promise ? await credentials : credentials, call),
      );
    },

    async load(token, ancestors) {
      return capabilityOf(
        checker,
        await checker.verifySignatures(checker.readCredentials(token, ancestors)),
      );
    },

    async explain(token, given, explainOptions) {
      const call = checker.readCall(given);
      const credentials = await checker.verifySignatures(
        isDenial(call) ? call : checker.readCredentials(token, call),
      );
      const diagnostic = diagnose(checker, credentials, call);
      return explainOptions?.includeInputs === true
        ? { ...diagnostic, inputs: inputsOf(checker.settings, token, given, call) }
        : diagnostic;
    },
  };
}

function capabilityOf(checker: Checker, loaded: Credentials | Denial): Capability {
  const outcome = isDenial(loaded) ? loaded : checker.verify(loaded);
  const problem = isDenial(outcome) ? { code: outcome.code, reason: outcome.reason } : null;
  // The core looks at the time only after the signature.
  const isAuthentic =
    problem === null || problem.code === "expired" || problem.code === "not_yet_valid";
  return {
    problem,
    expiresAt:
      isAuthentic && !isDenial(loaded) ? Number(loaded.token.examined.token.expires_at) : null,
    check(given) {
      const call = checker.readCall(given);
      const credentials =
        isDenial(call) || isDenial(loaded) ? loaded : checker.withAncestors(loaded, call);
      return toWireVerdict(checker.evaluate(credentials, call));
    },
  };
}
