// The two fields of trusted keys. What the user puts in one stays. A key that came with an example
// or a replay is only lent, and is taken back when another document arrives.

import { normalizePublicKey } from "#core";
import { readPublicKeys } from "../../host/crypto/index.ts";
import { byId } from "./dom.ts";

/** What an error calls the text that `readKeys` was given. */
export const KEYS = "keys";

/** Keys are added as lines of hex, so those may stand beside PEM or JSON. */
export function readKeys(text: string): string[] {
  const lines = text.split("\n");
  const isKey = (line: string): boolean => normalizePublicKey(line.trim()) !== undefined;
  return [lines.filter((line) => !isKey(line)).join("\n"), ...lines.filter(isKey)]
    .filter((part) => part.trim() !== "")
    .flatMap((part) => readPublicKeys(part, KEYS));
}

class TrustField {
  readonly #field: HTMLInputElement;
  #lent: readonly string[] = [];
  #mark = "";

  constructor(id: string) {
    this.#field = byId(id);
    // A replay's key becomes the user's own when they paste it. An example's never does.
    this.#field.onbeforeinput = ({ data }) => {
      this.#lent = this.#lent.filter((key) => key === this.#mark || !data?.includes(key));
    };
  }

  add(keys: readonly string[]): void {
    const given = new Set(keys);
    this.#lent = this.#lent.filter((key) => !given.has(key));
    this.#append(given);
  }

  /** @param mark Some text that the document has which the keys came with. */
  lend(keys: readonly string[], mark: string): void {
    this.#takeBack();
    this.#lent = this.#append(new Set(keys));
    this.#mark = mark;
  }

  /** Takes the lent keys back unless this is still their document, and says whether it is. */
  follow(document: string): boolean {
    const isTheirs = this.#mark !== "" && document.includes(this.#mark);
    if (!isTheirs) this.#takeBack();
    return isTheirs;
  }

  /** Gives the keys that the field did not have. */
  #append(keys: ReadonlySet<string>): string[] {
    const text = this.#field.value.trim();
    const listed = new Set(text.split(/\s+/));
    const added = [...keys].filter((key) => !listed.has(key));
    this.#field.value = [text, ...added].join("\n").trim();
    return added;
  }

  #takeBack(): void {
    const lent = new Set(this.#lent);
    const others = this.#field.value.replace(/(\S+)\s*/g, (all, word) =>
      lent.has(word) ? "" : all,
    );
    if (lent.size > 0) this.#field.value = others.trim();
    this.#lent = [];
    this.#mark = "";
  }
}

export const TRUST = { issuers: new TrustField("issuers"), signers: new TrustField("signers") };
