// Gives the authority a call's proof of possession: one signed with `key`, or a remote client's own.

import { hashJson, InputError, readClock } from "#core";
import { backend, platform } from "#platform";
import type { Evidence, Ruling } from "../../host/authority/contract.ts";
import { type Signer, type SigningKey, signerOf } from "../../host/crypto/signer.ts";
import { signBinding } from "../../host/kernel/proof.ts";

/** A remote client's own proof, which is for the arguments as the client sent them. */
export interface SentProof {
  readonly proof: unknown;
  readonly arguments: unknown;
}

const NEEDS_KEY = "give the key of the token's subject as the option key";

export class Proofs {
  readonly #key: SigningKey | undefined;
  #signer: Signer | undefined;

  constructor(key: SigningKey | undefined) {
    this.#key = key;
  }

  async present(
    sent: SentProof | undefined,
    evidence: Evidence,
    decide: (evidence: Evidence) => Ruling | Promise<Ruling>,
  ): Promise<Ruling> {
    if (this.#key !== undefined) {
      const proof = await this.#sign(this.#key, evidence);
      return "code" in proof ? proof : decide({ ...evidence, proof });
    }
    if (sent) {
      const action_hash = hashJson(backend, sent.arguments);
      const binding = () => ({ ...evidence.binding(), action_hash });
      return decide({ ...evidence, proof: sent.proof, binding });
    }
    const ruling = await decide(evidence);
    const isMissing = typeof ruling === "object" && ruling.code === "proof_required";
    return isMissing ? { ...ruling, detail: NEEDS_KEY } : ruling;
  }

  async #sign(key: SigningKey, { binding, clock }: Evidence) {
    try {
      this.#signer ??= await signerOf(platform, key, "key");
      return await signBinding(this.#signer, binding(), readClock(clock));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const message = "no proof of possession could be signed for it";
      return { code: "proof_invalid", message, detail: error.message };
    }
  }
}
