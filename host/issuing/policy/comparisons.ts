import { canonicalize, errorAt, type Place, type ToolGrant } from "#core";

/** In one policy. They take about a second. */
const MOST_COMPARISONS = 2_000_000;

/** Of two entries that have to be compared, each pattern may be tried on each of the other's. */
export class Comparisons {
  #left = MOST_COMPARISONS;
  readonly #sizes = new Map<ToolGrant, number>();

  /** @throws {InputError} */
  payFor(one: ToolGrant, other: ToolGrant, place: Place): void {
    this.#left -= this.#sizeOf(one) * this.#sizeOf(other);
    if (this.#left >= 0) return;
    const fix = "give the entry with ask or a limit a short rule that covers the other's";
    throw errorAt(place, `the entries on one tool have too many patterns to compare; ${fix}`);
  }

  #sizeOf(grant: ToolGrant): number {
    const size =
      this.#sizes.get(grant) ?? canonicalize(grant.arguments ?? {}).split(/[,{ ]/).length;
    this.#sizes.set(grant, size);
    return size;
  }
}
