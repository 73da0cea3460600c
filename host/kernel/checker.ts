// Between what a host is given and the core: reads the inputs, has the signatures verified, and
// hands the core the deployment's trust and time. It passes no guards.

import {
  type Access,
  type BudgetAdmission,
  BudgetRegistry,
  type Denial,
  deny,
  denyAt,
  denyThrown,
  type Evaluation,
  evaluateAccess,
  evaluateWithFullFloorAndRoot,
  type Policy,
  type SignatureClaim,
  signaturesNeeded,
  type Token,
  type Verification,
  verifyWithLineage,
  WHOLE_SHARE,
} from "#core";
import { type Backend, verifyClaims } from "../crypto/backend.ts";
import { approvalExtensionIn, type Call, isSet, readCall } from "./call.ts";
import { registryOf, type Settings } from "./options.ts";
import { TokenCache, type TokenEntry } from "./token-cache.ts";

/** A token, and the ancestors that came with it. */
export interface Credentials {
  readonly token: TokenEntry;
  readonly parent: TokenEntry | undefined;
  readonly root: TokenEntry | undefined;
}

export type Ancestors = Pick<Call, "parent" | "root">;

export function isDenial(outcome: object): outcome is Denial {
  return "code" in outcome;
}

/** No method throws or rejects: whatever goes wrong becomes a denial. */
export class Checker {
  readonly settings: Settings;
  readonly #backend: Backend;
  readonly #cache: TokenCache;
  readonly #parentBudgets: BudgetRegistry;
  readonly #policy: Policy;

  constructor(backend: Backend, settings: Settings) {
    this.settings = settings;
    this.#backend = backend;
    this.#cache = new TokenCache(backend, settings.limits);
    this.#parentBudgets = registryOf(settings.parentBudgets);
    this.#policy = {
      cryptoFloor: settings.cryptoFloor,
      peer: settings.peer,
      trustRoot: (issuer) => settings.trustRoots.get(issuer),
      budgets: forOneCall(this.#parentBudgets),
    };
  }

  readCall(given: unknown): Call | Denial {
    try {
      const call = readCall(given);
      const extension = approvalExtensionIn(given as object);
      return extension === undefined
        ? call
        : deny("feature_unsupported", `authorization extension ${extension}`);
    } catch (error) {
      return denyThrown(error, "call");
    }
  }

  readCredentials(token: unknown, ancestors: Ancestors | undefined): Credentials | Denial {
    try {
      return this.withAncestors(
        { token: this.#cache.read(token), parent: undefined, root: undefined },
        ancestors,
      );
    } catch (error) {
      return denyThrown(error, "token");
    }
  }

  withAncestors(credentials: Credentials, ancestors: Ancestors | undefined): Credentials | Denial {
    try {
      // Most calls bring none, and then need no copy.
      if (!isSet(ancestors?.parent) && !isSet(ancestors?.root)) return credentials;
      const { token } = credentials;
      const root = isSet(ancestors?.root) ? this.#cache.read(ancestors?.root) : credentials.root;
      const parent = isSet(ancestors?.parent)
        ? this.#cache.read(ancestors?.parent)
        : credentials.parent;
      // One hop from the root, the root is the parent.
      const isOneHop = token.examined.token.delegation_chain?.length === 1;
      return { token, root, parent: parent ?? (isOneHop ? root : undefined) };
    } catch (error) {
      return denyThrown(error, "parent");
    }
  }

  /** Has the platform verify what the core will ask about. A promise only when that means waiting. */
  verifySignatures(
    credentials: Credentials | Denial,
  ): Credentials | Denial | Promise<Credentials | Denial> {
    const { verifyAsync } = this.#backend;
    if (verifyAsync === undefined || isDenial(credentials)) return credentials;
    const { token, parent, root } = credentials;
    // A cached token has nothing left to verify, and listing its claims takes time.
    if (!isNew(token) && !isNew(parent) && !isNew(root)) return credentials;
    const claims = this.#claimsOf(token);
    if (parent) claims.push(...this.#claimsOf(parent));
    if (root && root !== parent) claims.push(...this.#claimsOf(root));
    return verifyClaims(claims, verifyAsync).then(
      () => credentials,
      (error) => denyThrown(error, "token"),
    );
  }

  verify(credentials: Credentials): Verification {
    const { trustedIssuers, clock } = this.settings;
    const verification = verifyWithLineage(
      { capability: credentials.token.examined, trustedIssuers, clock, crypto: this.#backend },
      this.#policy,
      { parent: credentials.parent?.examined, directRoot: credentials.root?.examined },
    );
    if (verification.ok) this.#keep(credentials);
    return verification;
  }

  evaluate(
    credentials: Credentials | Denial,
    call: Call | Denial,
    clock = this.settings.clock,
  ): Evaluation {
    if (isDenial(call)) return denyAt("verify", call);
    if (isDenial(credentials)) return denyAt("verify", credentials);
    const { trustedIssuers, opaqueArguments, limits } = this.settings;
    const capability = credentials.token.examined;
    const parent = credentials.parent?.examined;
    // By name, which is quicker than a spread.
    const request = {
      request_id: call.request_id,
      server_id: call.server_id,
      tool_name: call.tool_name,
      arguments: call.arguments,
      agent_id: call.agent_id ?? capability.token.subject,
    };
    const evaluation = evaluateWithFullFloorAndRoot(
      {
        request,
        capability,
        trustedIssuers,
        clock,
        crypto: this.#backend,
        opaqueArguments,
        limits,
      },
      this.#policyUnder(parent?.token),
      { parent, directRoot: credentials.root?.examined },
    );
    if (evaluation.verified !== undefined) this.#keep(credentials);
    return evaluation;
  }

  /** For a request that calls no tool. */
  evaluateAccess(
    credentials: Credentials | Denial,
    agent: string | undefined,
    accesses: readonly Access[],
  ): Evaluation {
    if (isDenial(credentials)) return denyAt("verify", credentials);
    const { trustedIssuers, clock } = this.settings;
    const capability = credentials.token.examined;
    const parent = credentials.parent?.examined;
    const agent_id = agent ?? capability.token.subject;
    const evaluation = evaluateAccess(
      { agent_id, accesses, capability, trustedIssuers, clock, crypto: this.#backend },
      this.#policyUnder(parent?.token),
      { parent, directRoot: credentials.root?.examined },
    );
    if (evaluation.verified !== undefined) this.#keep(credentials);
    return evaluation;
  }

  #claimsOf({ examined }: TokenEntry): SignatureClaim[] {
    return signaturesNeeded(examined, this.settings.trustedIssuers, this.#policy);
  }

  /** The core verifies the parent before it admits anything against the parent's share. */
  #policyUnder(parent: Token | undefined): Policy {
    if (parent === undefined || this.#parentBudgets.hasParent(parent.id)) return this.#policy;
    const budgets = new BudgetRegistry();
    budgets.registerParent(parent.id, parent.budget_share_bps ?? WHOLE_SHARE);
    return { ...this.#policy, budgets };
  }

  #keep({ token, parent, root }: Credentials): void {
    this.#cache.keep(token);
    this.#cache.keep(parent);
    this.#cache.keep(root);
  }
}

function isNew(entry: TokenEntry | undefined): boolean {
  return entry !== undefined && !entry.wasKept;
}

/** An adapter has no state, so each call meets the registry as it was configured. */
function forOneCall(registry: BudgetRegistry): BudgetAdmission {
  return {
    verifyChildAdmission: (parentId, childId, share) =>
      registry.previewAdmission(parentId, childId, share),
  };
}
