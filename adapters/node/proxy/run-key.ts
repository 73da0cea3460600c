// The key with which the proxy or the hook signs tokens for itself. Neither ever leaves this process.

import { CAPGATE_SCHEMA, type ExaminedToken, type Scope } from "#core";
import type { Signer } from "../../../host/crypto/signer.ts";
import { createSigner, generateKey, issue } from "../../../host/public.ts";

const TTL = 3600;

/** Where the proxy gets the token for each message. */
export interface Credential {
  token(): string | Promise<string>;
  /** The subject's key, for a token that needs proofs. */
  readonly signer: Signer | undefined;
}

/** Not the command line's default, a hybrid key, which is slow to make and guards nothing here. */
export async function newRunKey(): Promise<Signer> {
  return await createSigner((await generateKey({ algorithm: "ed25519" })).privateKey);
}

/** A token that is renewed when it is asked for, since a timer does not run while a laptop sleeps. */
export function selfSigned(key: Signer, scope: Scope, id: string): Credential {
  let token: Promise<string> | undefined;
  let signedAt = 0;
  return {
    signer: key,
    token() {
      const age = (Date.now() - signedAt) / 1000;
      // The clock may also have been put back.
      if (token === undefined || age < 0 || age > TTL / 2) {
        signedAt = Date.now();
        const subject = key.publicKey;
        token = issue({ key, subject, scope, schema: CAPGATE_SCHEMA, id, ttl: TTL });
      }
      return token;
    },
  };
}

export function needsProofs({ isDelegable, lineage }: ExaminedToken): boolean {
  return (
    isDelegable || lineage.some(({ token }) => token.scope.grants?.some((it) => it.dpop_required))
  );
}
