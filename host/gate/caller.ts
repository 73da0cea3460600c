// Who a message is from: a token, and what the sender says of itself.

import type { Access, Denial, Evaluation, ExaminedToken } from "#core";
import type { Call } from "../kernel/call.ts";
import { type Checker, type Credentials, isDenial } from "../kernel/checker.ts";
import { type Diagnostic, diagnose } from "../kernel/diagnostic.ts";
import type { Kernel } from "../kernel/kernel.ts";
import type { TokenInput } from "../kernel/token-text.ts";
import { toWireVerdict, type WireVerdict } from "../kernel/wire-verdict.ts";

/** The members of a call that travel beside the token. */
export type Claims = Pick<Call, "agent_id" | "parent" | "request_id">;

export interface Caller {
  readonly token: TokenInput;
  readonly claims: Claims;
  /** Set once the token has verified, and its subject is the agent that the claims name. */
  readonly verified?: ExaminedToken | undefined;
  /** Set if the token is already known to cover no call, so that no body has to be read. */
  readonly rejection?: WireVerdict | undefined;
  /** Whether the token's one feature that the core cannot enforce is a cumulative threshold. */
  readonly needsCumulativeApproval?: boolean;
  /** What the token says, if it can be read. Only a verdict shows whether that counts. */
  examine(): ExaminedToken | undefined;
  check(call: Call): WireVerdict | Promise<WireVerdict>;
  explain?(call: Call): Diagnostic;
}

/**
 * For a kernel that may be in another process. It is asked once, about the token and the call together.
 *
 * @param reader Reads the token in this process, and verifies nothing.
 */
export function unverifiedCaller(
  kernel: Pick<Kernel, "check">,
  reader: Checker,
  token: TokenInput,
  claims: Claims,
): Caller {
  return {
    token,
    claims,
    examine() {
      const credentials = reader.readCredentials(token, undefined);
      return isDenial(credentials) ? undefined : credentials.token.examined;
    },
    check: (call) => kernel.check(token, call),
  };
}

/**
 * The part of a pipeline that a kernel in this process supplies.
 *
 * @param cumulative With a mediator: the same, but it also verifies tokens with a cumulative threshold.
 */
export function kernelParts(usual: Checker, cumulative?: Checker) {
  const { limits, clock, opaqueArguments } = usual.settings;
  return {
    limits,
    clock,
    opaqueArguments,
    isTrusted: (issuer: string): boolean =>
      !usual.trust.refreshInBackground([issuer]) && usual.trust.issuers().has(issuer),
    identify: (token: string, claims: Claims) => verifyCaller(usual, cumulative, token, claims),
  };
}

/** Verifies the token, before anything else of the message is read. */
function verifyCaller(
  usual: Checker,
  cumulative: Checker | undefined,
  token: string,
  claims: Claims,
): LocalCaller | Promise<LocalCaller> {
  let checker = usual;
  let credentials = checker.readCredentials(token, claims);
  if (cumulative && !isDenial(credentials) && hasCumulativeThreshold(credentials)) {
    checker = cumulative;
    credentials = checker.readCredentials(token, claims);
  }
  const verified = checker.verifySignatures(credentials);
  return verified instanceof Promise
    ? verified.then((settled) => new LocalCaller(token, claims, checker, settled))
    : new LocalCaller(token, claims, checker, verified);
}

function hasCumulativeThreshold({ token, parent }: Credentials): boolean {
  return token.examined.usesCumulativeApproval || parent?.examined.usesCumulativeApproval === true;
}

/** It has either `verified` or `rejection`. */
export class LocalCaller implements Caller {
  readonly token: string;
  readonly claims: Claims;
  readonly verified: ExaminedToken | undefined;
  readonly rejection: WireVerdict | undefined;
  readonly #checker: Checker;
  readonly #credentials: Credentials | Denial;

  constructor(token: string, claims: Claims, checker: Checker, credentials: Credentials | Denial) {
    this.token = token;
    this.claims = claims;
    this.#checker = checker;
    this.#credentials = credentials;
    const evaluation = this.#evaluateAccess([]);
    const isOtherAgent = evaluation.verdict === "deny" && evaluation.step === "subject";
    const isVerified = evaluation.verified !== undefined && !isOtherAgent && !isDenial(credentials);
    this.verified = isVerified ? credentials.token.examined : undefined;
    this.rejection = this.verified ? undefined : toWireVerdict(evaluation);
  }

  get needsCumulativeApproval(): boolean {
    if (isDenial(this.#credentials)) return false;
    const { usesCumulativeApproval, usesAggregateBudget } = this.#credentials.token.examined;
    return usesCumulativeApproval && !usesAggregateBudget;
  }

  examine(): ExaminedToken | undefined {
    return this.verified;
  }

  check(call: Call): WireVerdict {
    const evaluation = this.#checker.evaluate(this.#credentials, this.#checker.readCall(call));
    // A token may become valid while its message is being read, but by then it has been turned away.
    return (evaluation.verdict === "allow" && this.rejection) || toWireVerdict(evaluation);
  }

  /** The verdict on a message that calls no tool. With no accesses, it is on the token alone. */
  checkAccess(accesses: readonly Access[]): WireVerdict {
    return this.rejection ?? toWireVerdict(this.#evaluateAccess(accesses));
  }

  explain(call: Call): Diagnostic {
    return diagnose(this.#checker, this.#credentials, this.#checker.readCall(call));
  }

  #evaluateAccess(accesses: readonly Access[]): Evaluation {
    return this.#checker.evaluateAccess(this.#credentials, this.claims.agent_id, accesses);
  }
}
