// The signature that the shell puts on each call that it sends, and the tool's check of it.

import {
  hashJson,
  labelled,
  optional,
  readClock,
  record,
  SignatureClaim,
  type ToolCall,
  withDefault,
} from "#core";
import { type Backend, verifyClaim } from "../crypto/backend.ts";
import { type PublicKeys, readPublicKeys } from "../crypto/public-keys.ts";
import { readingOptions, systemClock } from "../kernel/options.ts";
import { callback } from "../kernel/shapes.ts";

/** `<action id>.<attempt>.<expiry>.<signature>`. The call is signed too, and travels as itself. */
export const DISPATCH_HEADER = "x-capgate-dispatch";

/** Seconds. */
export const DISPATCH_LIFETIME = 60;

const DISPATCH = /^((act_\w{1,64})\.\d{1,4}\.(\d{1,12}))\.([\da-f]{128})$/;

export interface Dispatch {
  readonly action_id: string;
  /** Differs for each attempt. */
  readonly nonce: string;
  readonly expires_at: number;
}

export function signedDispatchText(backend: Backend, nonce: string, call: ToolCall): string {
  const { server_id, tool_name } = call;
  const arguments_hash = hashJson(backend, call.arguments);
  return labelled("capgate.dispatch.v1", { nonce, server_id, tool_name, arguments_hash });
}

export interface ShellAuthorizerOptions {
  /** The tenant's public key, from `capgate shell status`. */
  readonly shellKey: PublicKeys;
  /**
   * Records the dispatch, and says whether it is new. Without it a dispatch is accepted once by
   * each running instance of the tool, within its minute.
   */
  readonly claim?: (dispatch: Dispatch) => boolean | Promise<boolean>;
  /** Unix seconds. Default: the system clock. */
  readonly clock?: () => number;
}

export type ShellAuthorizer = (context: {
  readonly call: ToolCall;
  /** A direct invocation of a Lambda function has none, and is never the shell's. */
  readonly request: { readonly headers: Pick<Headers, "get"> } | undefined;
}) => Promise<boolean>;

export function shellAuthorizerOn(
  backend: Backend,
  given: ShellAuthorizerOptions,
): ShellAuthorizer {
  const { shellKey, claim, clock } = readingOptions("createShellAuthorizer", () =>
    record({
      shellKey: (value) => readPublicKeys(value, "shellKey"),
      claim: optional(callback<NonNullable<ShellAuthorizerOptions["claim"]>>),
      clock: withDefault(callback<() => number>, systemClock),
    })(given),
  );
  const seen = new Map<string, number>();

  async function isSigned(message: string, signature: string): Promise<boolean> {
    for (const key of shellKey) {
      const signed = new SignatureClaim(key, signature, () => message);
      await verifyClaim(backend, signed);
      if (signed.holds(backend)) return true;
    }
    return false;
  }

  return async function authorize({ call, request }) {
    const match = DISPATCH.exec(request?.headers.get(DISPATCH_HEADER) ?? "");
    if (match === null) return false;
    const [, nonce = "", action_id = "", expiry, signature = ""] = match;
    if (!(await isSigned(signedDispatchText(backend, nonce, call), signature))) return false;

    const now = readClock(clock);
    const expires_at = Number(expiry);
    for (const [old, oldExpiry] of seen) {
      if (oldExpiry > now) break;
      seen.delete(old);
    }
    if (now >= expires_at || seen.has(nonce)) return false;
    seen.set(nonce, expires_at);
    return claim === undefined || (await claim({ action_id, nonce, expires_at })) === true;
  };
}
