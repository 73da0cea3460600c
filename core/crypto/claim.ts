import { isStrictEd25519 } from "./ed25519.ts";
import { normalizePublicKey, normalizeSignature, splitMaterial } from "./keys.ts";
import type { CryptoPort, Message, SignatureCheck } from "./port.ts";

/**
 * The claim that a key signed a message, settled at most once.
 *
 * A synchronous host only calls `holds`. A host that verifies asynchronously runs the `attempts`
 * itself and gives the outcome to `settle`; `holds` then answers from that.
 */
export class SignatureClaim {
  readonly #key: string;
  readonly #signature: string;
  /** Let go once the claim is settled, since it may then be cached for long. */
  #messages: readonly (() => Message)[] | undefined;
  #outcome: boolean | undefined;

  /**
   * @param key In normal form, like `signature`.
   * @param messages What the signature may cover, likeliest first. Each is built only if tried.
   */
  constructor(key: string, signature: string, ...messages: readonly (() => Message)[]) {
    this.#key = key;
    this.#signature = signature;
    this.#messages = messages;
  }

  get isSettled(): boolean {
    return this.#outcome !== undefined;
  }

  /** The claim holds when every check of any one attempt verifies. A hybrid has two checks. */
  *attempts(): Generator<readonly SignatureCheck[]> {
    const key = splitMaterial(this.#key);
    const signature = splitMaterial(this.#signature);
    if (key === undefined || signature === undefined) return;
    const { algorithm } = key;
    if (algorithm !== signature.algorithm) return;
    if ((key.postQuantum === undefined) !== (signature.postQuantum === undefined)) return;
    if (algorithm === "ed25519" && !isStrictEd25519(key.classical, signature.classical)) return;

    for (const build of this.#messages ?? []) {
      const message = build();
      const checks: SignatureCheck[] = [
        { algorithm, publicKey: key.classical, signature: signature.classical, message },
      ];
      if (key.postQuantum !== undefined && signature.postQuantum !== undefined) {
        checks.push({
          algorithm: "mldsa65",
          publicKey: key.postQuantum,
          signature: signature.postQuantum,
          message,
        });
      }
      yield checks;
    }
  }

  settle(outcome: boolean): void {
    this.#outcome ??= outcome === true;
    this.#messages = undefined;
  }

  holds(crypto: CryptoPort): boolean {
    if (this.#outcome === undefined) this.settle(this.#verify(crypto));
    return this.#outcome === true;
  }

  #verify(crypto: CryptoPort): boolean {
    for (const checks of this.attempts()) {
      if (checks.every((check) => crypto.verify(check) === true)) return true;
    }
    return false;
  }
}

/** Verifies a signature given in Chio's text. A malformed key or signature gives `false`. */
export function verifySignature(
  crypto: CryptoPort,
  key: string,
  signature: string,
  message: Message,
): boolean {
  const normalKey = normalizePublicKey(key);
  const normalSignature = normalizeSignature(signature);
  if (normalKey === undefined || normalSignature === undefined) return false;
  return new SignatureClaim(normalKey, normalSignature, () => message).holds(crypto);
}
