// The options that users give, as types. `settings.ts` checks them.

import type { Authority, Authorize } from "../../host/authority/contract.ts";
import type { SigningKey } from "../../host/crypto/signer.ts";
import type { PipelineOptions } from "../../host/gate/options.ts";
import type { Kernel } from "../../host/kernel/kernel.ts";
import type { TokenInput } from "../../host/kernel/token-text.ts";

type MaybeToken = TokenInput | null | undefined;

/** A token, or a function that gives the one for a call. A call for which it gives none is denied. */
export type TokenSource<Context> =
  TokenInput | ((context: Context) => MaybeToken | Promise<MaybeToken>);

/** As an interface, it offers TypeScript nothing to infer from while `Context` is still open. */
interface WithContext<Context> {
  readonly context: Context;
}

/**
 * `Context` is what the framework gives a tool beside its arguments. `Known` is as much as capgate
 * declares of that, which an authority that is made in place gets.
 */
export interface GuardOptions<Context = unknown, Known = Context>
  extends Omit<PipelineOptions, "routes"> {
  /** As `createKernel` gave it. Keep it: it holds the token cache, and the approvals that were used. */
  readonly kernel: Kernel;
  readonly token: TokenSource<Context>;
  /** The server that grants name. */
  readonly server_id: string;
  /** The authority: a function of yours, or an object such as `createAuthority` gives. */
  readonly authorize:
    | Authorize<WithContext<Context>>
    | Authority<WithContext<Context>>
    | Authority<WithContext<Known>>;
  /** The key of the token's subject, for a token that needs proofs of possession. */
  readonly key?: SigningKey | undefined;
  /** For a delegated token of Chio's schema: the token that it was delegated from. */
  readonly parent?: TokenSource<Context> | undefined;
  /** Tools that are offered as they are, and never checked. */
  readonly unguarded?: readonly string[] | undefined;
}
