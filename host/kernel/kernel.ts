import type { Denial } from "#core";
import type { Backend } from "../crypto/backend.ts";
import type { PublicKeys } from "../crypto/public-keys.ts";
import type { Call } from "./call.ts";
import { type Ancestors, Checker, type Credentials, isDenial } from "./checker.ts";
import { type Diagnostic, diagnose, type ExplainOptions, inputsOf } from "./diagnostic.ts";
import {
  type KernelLimits,
  type KernelOptions,
  type OrKeySets,
  readIssuers,
  readingOptions,
  readSettings,
} from "./options.ts";
import type { TokenInput } from "./token-text.ts";
import type { Trust } from "./trust.ts";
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

/** What `createKernel` gives. Code that only checks can ask for a `Kernel`. */
export interface KernelWithTrust extends Kernel {
  /**
   * Replaces `trustedIssuers` at once, for cached and loaded tokens too. `issuerKeySets` stay.
   *
   * @throws {TypeError} on a bad key, and then changes nothing.
   */
  readonly trust: (keys: PublicKeys) => void;
}

export interface Capability {
  /** The verdict that `kernel.check` would give now, except that it waits for no key set. */
  check(call: Call): WireVerdict;
  /** Unix seconds, or `null` unless a trusted issuer signed the token. */
  readonly expiresAt: number | null;
  /** Why the token did not verify when it was loaded, or `null` if it did. */
  readonly problem: Denial | null;
}

/** Where a kernel keeps its checker. Each entry is a bundle of its own, so the symbol is a shared one. */
export const CHECKER: unique symbol = Symbol.for("capgate.checker");

export function createKernelOn(
  backend: Backend,
  options: OrKeySets<KernelOptions>,
): KernelWithTrust {
  const checker = createChecker(backend, options);
  // Not enumerable: a copy with a `check` of its own must not pass for the kernel.
  return Object.defineProperty(kernelOf(checker), CHECKER, { value: checker });
}

/** @throws {TypeError} on a bad option. */
export function createChecker(
  backend: Backend,
  options: OrKeySets<KernelOptions>,
  trust?: Trust,
): Checker {
  return readingOptions(
    "createKernel",
    () => new Checker(backend, readSettings(options, backend), trust),
  );
}

export function kernelOf(checker: Checker): KernelWithTrust {
  return {
    limits: checker.settings.limits,

    trust: (keys) => checker.trust.replace(readingOptions("trust", () => readIssuers(keys))),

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
      if (explainOptions?.includeInputs !== true) return diagnostic;
      const inputs = inputsOf(checker, token, given, call);
      const keySetFault =
        !isDenial(credentials) && checker.keySetFault(diagnostic.verdict, credentials);
      return { ...diagnostic, inputs: keySetFault ? { ...inputs, keySetFault } : inputs };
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
      return toWireVerdict(checker.evaluate(checker.refreshInBackground(credentials), call));
    },
  };
}
