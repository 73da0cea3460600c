// Who a request is from, as its headers say. It is known before any of the body is read.

import type { Access, Evaluation, VerifiedCapability } from "#core";
import type { Call } from "../kernel/call.ts";
import { type Checker, type Credentials, isDenial } from "../kernel/checker.ts";
import { type Diagnostic, diagnose } from "../kernel/diagnostic.ts";
import { toWireVerdict, type WireVerdict } from "../kernel/wire-verdict.ts";
import { callerInHeaders, type HeaderReader, tokenInHeaders } from "./http/headers.ts";
import type { GateSettings } from "./options.ts";

type Presented = ReturnType<Checker["readCredentials"]>;

/** `undefined` if the request has no token. */
export async function identify(
  gate: GateSettings,
  header: HeaderReader,
): Promise<Caller | undefined> {
  const token = tokenInHeaders(header);
  if (!token) return undefined;
  const claims = callerInHeaders(header);
  let { checker } = gate;
  let presented = checker.readCredentials(token, claims);
  if (gate.cumulativeChecker && !isDenial(presented) && isCumulative(presented)) {
    checker = gate.cumulativeChecker;
    presented = checker.readCredentials(token, claims);
  }
  return new Caller(token, claims, checker, await checker.verifySignatures(presented));
}

function isCumulative({ token, parent }: Credentials): boolean {
  return token.examined.usesCumulativeApproval || parent?.examined.usesCumulativeApproval === true;
}

export class Caller {
  readonly token: string;
  /** The members of a call that came in headers. */
  readonly claims: ReturnType<typeof callerInHeaders>;
  /** Unset unless the token verified, and its subject is the agent that the request names. */
  readonly verified: VerifiedCapability | undefined;
  readonly #checker: Checker;
  readonly #presented: Presented;

  constructor(token: string, claims: Caller["claims"], checker: Checker, presented: Presented) {
    this.token = token;
    this.claims = claims;
    this.#checker = checker;
    this.#presented = presented;
    const evaluation = this.#evaluateAccess([]);
    const isStranger = evaluation.verdict === "deny" && evaluation.step === "subject";
    this.verified = isStranger ? undefined : evaluation.verified;
  }

  check(call: Call): WireVerdict {
    return toWireVerdict(this.#checker.evaluate(this.#presented, this.#checker.readCall(call)));
  }

  /** The verdict on a request that calls no tool. With no accesses, it is on the token alone. */
  checkAccess(accesses: readonly Access[] = []): WireVerdict {
    return toWireVerdict(this.#evaluateAccess(accesses));
  }

  explain(call: Call): Diagnostic {
    return diagnose(this.#checker, this.#presented, this.#checker.readCall(call));
  }

  #evaluateAccess(accesses: readonly Access[]): Evaluation {
    return this.#checker.evaluateAccess(this.#presented, this.claims.agent_id, accesses);
  }
}
