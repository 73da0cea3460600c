import { canonicalize } from "#core";
import { ed25519Signer } from "#platform";
import { messageBytes } from "../../host/crypto/bytes.ts";

/** Signs without waiting, so that a decision and its receipt can commit in one transaction. */
export class SyncSigner {
  readonly publicKey: string;
  readonly signText: (text: string) => string;

  constructor(seed: string) {
    const signer = ed25519Signer(seed);
    this.publicKey = signer.publicKey;
    this.signText = (text) => signer.sign(messageBytes(text));
  }

  sign<Body extends object>(body: Body): Body & { readonly signature: string } {
    return { ...body, signature: this.signText(canonicalize(body)) };
  }
}
