import { detached } from "./text.ts";

/**
 * A cache whose entries together never weigh more than `capacity`. It keeps two generations: when
 * the young one is half the capacity, the old one is dropped. An entry in use moves to the young
 * one, so it stays, and no operation has to search or reorder.
 */
export class BoundedMap<Key, Value> {
  readonly #generationCapacity: number;
  readonly #weigh: (value: Value) => number;
  #young = new Map<Key, Value>();
  #old = new Map<Key, Value>();
  #youngWeight = 0;

  constructor(capacity: number, weigh: (value: Value) => number = () => 1) {
    this.#generationCapacity = capacity / 2;
    this.#weigh = weigh;
  }

  get(key: Key): Value | undefined {
    const young = this.#young.get(key);
    if (young !== undefined) return young;
    const old = this.#old.get(key);
    if (old !== undefined) this.set(key, old);
    return old;
  }

  /** An entry heavier than a generation is not kept. */
  set(key: Key, value: Value): void {
    const weight = this.#weigh(value);
    if (weight > this.#generationCapacity) return;
    const replaced = this.#young.get(key);
    if (replaced !== undefined) this.#youngWeight -= this.#weigh(replaced);
    if (this.#youngWeight + weight > this.#generationCapacity) {
      this.#old = this.#young;
      this.#young = new Map();
      this.#youngWeight = 0;
    }
    // A key is not weighed, so it must not keep the token or the request that it was cut from.
    this.#young.set(typeof key === "string" ? (detached(key) as Key) : key, value);
    this.#youngWeight += weight;
  }
}
