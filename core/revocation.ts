import {
  expected,
  list,
  record,
  type Shape,
  type TypeOf,
  text,
  u64,
  unsigned,
} from "./json/shape.ts";
import { deepFreeze } from "./json/value.ts";
import { compareUtf8 } from "./text.ts";

const rootHash: Shape<readonly number[]> = (value, place) => {
  const bytes = list(unsigned(0xff))(value, place);
  return bytes.length === 32 ? bytes : expected("32 byte values", value, place);
};

const sortedSet: Shape<readonly string[]> = (value, place) =>
  [...new Set(list(text)(value, place))].sort(compareUtf8);

export const RevocationSnapshot = record({
  epoch: u64,
  rootHash,
  issuedAtUnixMs: u64,
  revoked: sortedSet,
});
export type RevocationSnapshot = TypeOf<typeof RevocationSnapshot>;

export type Installation =
  | { readonly ok: true; readonly previous: RevocationSnapshot }
  | { readonly ok: false; readonly reason: string };

/**
 * The newest list of revoked ids that a host has seen. Evaluation does not consult it, and it checks
 * neither a snapshot's origin nor its age: both are for the authority that installs it.
 */
export class RevocationView {
  #snapshot = RevocationSnapshot({
    epoch: 0,
    rootHash: new Array(32).fill(0),
    issuedAtUnixMs: 0,
    revoked: [],
  });
  #revoked: ReadonlySet<string> = new Set();

  get snapshot(): RevocationSnapshot {
    return deepFreeze(this.#snapshot);
  }

  /** @throws {InputError} when `candidate` is not a snapshot. */
  installIfNewer(candidate: RevocationSnapshot): Installation {
    const snapshot = RevocationSnapshot(candidate);
    const previous = this.#snapshot;
    if (snapshot.epoch <= previous.epoch) {
      return {
        ok: false,
        reason: `candidate snapshot epoch ${snapshot.epoch} is not strictly greater than installed epoch ${previous.epoch}`,
      };
    }
    this.#snapshot = snapshot;
    this.#revoked = new Set(snapshot.revoked);
    return { ok: true, previous };
  }

  isRevoked(id: string): boolean {
    return this.#revoked.has(id);
  }
}
