import {
  type ArgumentMap,
  canonicalize,
  errorAt,
  isPlainObject,
  type Place,
  type ToolGrant,
} from "#core";
import { areMapsDisjoint } from "./disjoint.ts";

/** In one policy. They take about a second. */
const MOST_COMPARISONS = 2_000_000;

/** Of two entries that have to be compared, each pattern may be tried on each of the other's. */
export class Comparisons {
  #left = MOST_COMPARISONS;
  readonly #sizes = new WeakMap<ArgumentMap, number>();
  readonly #values = new Map<ToolGrant, ArgumentMap>();

  /**
   * Whether their bare values keep two entries apart, as with an entry for each repository. Then only
   * those are paid for, since no pattern has to be tried.
   *
   * @throws {InputError}
   */
  listOtherValues(one: ToolGrant, other: ToolGrant, place: Place): boolean {
    const [left, right] = [this.#valuesOf(one), this.#valuesOf(other)];
    const areApart = areMapsDisjoint(left, right);
    if (areApart) this.payFor(left, right, place);
    return areApart;
  }

  /** @throws {InputError} */
  payFor(one: ArgumentMap, other: ArgumentMap, place: Place): void {
    this.#left -= this.#sizeOf(one) * this.#sizeOf(other);
    if (this.#left >= 0) return;
    const fix = "use fewer such entries, or shorter lists in them";
    throw errorAt(place, `the entries on one tool have too many patterns to compare; ${fix}`);
  }

  /** The grant's map, with each argument that has no bare value left free. */
  #valuesOf(grant: ToolGrant): ArgumentMap {
    const values = this.#values.get(grant) ?? {
      ...Object.fromEntries(
        Object.entries(grant.arguments ?? {}).filter(([, rule]) => !isPlainObject(rule)),
      ),
      "*": {},
    };
    this.#values.set(grant, values);
    return values;
  }

  #sizeOf(map: ArgumentMap): number {
    const size = this.#sizes.get(map) ?? canonicalize(map).split(/[,{ ]/).length;
    this.#sizes.set(map, size);
    return size;
  }
}
