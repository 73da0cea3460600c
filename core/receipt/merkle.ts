// The Merkle tree of RFC 6962, as Chio uses it: hashes are written with `0x`, and no tree is empty.

import { hexByteAt, isHex } from "../crypto/keys.ts";
import type { CryptoPort, Message } from "../crypto/port.ts";
import { expected, list, record, type Shape, type TypeOf, unsigned } from "../json/shape.ts";
import { InputError } from "../json/value.ts";

type Hasher = Pick<CryptoPort, "sha256">;

const treeHash: Shape<string> = (value, place) => {
  const hex = typeof value === "string" ? value.replace(/^0x/, "") : "";
  return isHex(hex, 32)
    ? `0x${hex.toLowerCase()}`
    : expected("hash of 64 hex digits", value, place);
};

const count = unsigned(0x1f_ffff_ffff_ffff);

/** `audit_path` runs from the leaf to the root. */
export const InclusionProof = record({
  tree_size: count,
  leaf_index: count,
  audit_path: list(treeHash),
});
export type InclusionProof = TypeOf<typeof InclusionProof>;

export class MerkleTree {
  readonly root: string;
  readonly size: number;
  /** From the leaves' hashes up to the level below the root. */
  readonly #levels: (readonly string[])[] = [];

  /** @throws {InputError} when there are no leaves. */
  constructor(crypto: Hasher, leaves: readonly Message[]) {
    let level = leaves.map((leaf) => leafHash(crypto, leaf));
    while (level.length > 1) {
      this.#levels.push(level);
      level = levelAbove(crypto, level);
    }
    if (level[0] === undefined) throw new InputError("empty tree: cannot compute root");
    this.root = level[0];
    this.size = leaves.length;
  }

  /** @throws {InputError} when there is no such leaf. */
  inclusionProof(index: number): InclusionProof {
    if (!Number.isInteger(index) || index < 0 || index >= this.size) {
      throw new InputError(
        `invalid proof: leaf index ${index} out of bounds for tree with ${this.size} leaves`,
      );
    }
    const audit_path = this.#levels.flatMap((level, height) => level[(index >> height) ^ 1] ?? []);
    return { tree_size: this.size, leaf_index: index, audit_path };
  }
}

/**
 * A root does not fix its tree's size, so take `root` and `proof.tree_size` from one signed statement.
 *
 * @throws {InputError} when the proof or the root is malformed.
 */
export function verifyInclusion(
  crypto: Hasher,
  leaf: Message,
  proof: InclusionProof,
  root: string,
): boolean {
  const { tree_size, leaf_index, audit_path } = InclusionProof(proof);
  if (leaf_index >= tree_size) return false;
  let hash = leafHash(crypto, leaf);
  let used = 0;
  for (
    let index = leaf_index, size = tree_size;
    size > 1;
    index = Math.floor(index / 2), size = Math.ceil(size / 2)
  ) {
    const isRight = index % 2 === 1;
    if (!isRight && index + 1 === size) continue;
    const sibling = audit_path[used++];
    if (sibling === undefined) return false;
    hash = isRight ? nodeHash(crypto, sibling, hash) : nodeHash(crypto, hash, sibling);
  }
  return used === audit_path.length && hash === treeHash(root);
}

/** An odd last node moves up as it is. Doubling it would give two lists of leaves one root. */
function levelAbove(crypto: Hasher, level: readonly string[]): string[] {
  const above: string[] = [];
  for (let index = 0; index < level.length; index += 2) {
    const left = level[index] as string;
    const right = level[index + 1];
    above.push(right === undefined ? left : nodeHash(crypto, left, right));
  }
  return above;
}

function leafHash(crypto: Hasher, leaf: Message): string {
  if (typeof leaf === "string") return `0x${crypto.sha256(`\0${leaf}`)}`;
  // A parsed receipt, say, would otherwise be hashed as no bytes at all.
  if (!ArrayBuffer.isView(leaf)) throw new InputError("a leaf must be text or a Uint8Array");
  const bytes = new Uint8Array(leaf.length + 1);
  bytes.set(leaf, 1);
  return `0x${crypto.sha256(bytes)}`;
}

function nodeHash(crypto: Hasher, left: string, right: string): string {
  const bytes = new Uint8Array(65);
  bytes[0] = 1;
  for (let byte = 1; byte <= 32; byte++) {
    bytes[byte] = hexByteAt(left, byte * 2);
    bytes[byte + 32] = hexByteAt(right, byte * 2);
  }
  return `0x${crypto.sha256(bytes)}`;
}
