import {
  errorAt,
  isPlainObject,
  LimitError,
  nestingError,
  type Place,
  scalarFault,
} from "../json/value.ts";
import type { Limits } from "../limits.ts";
import type { Work } from "../rules/work.ts";
import { append } from "./append.ts";
import { CompactSize } from "./compact-size.ts";
import { type KeyRole, roleOf } from "./text/key-roles.ts";
import { shownPlace } from "./text/secrets.ts";

/** Whether path and domain rules are to read a string or a key. */
export type TextFilter = (text: string, role: KeyRole, place: Place) => boolean;

/** Gathers, during the walk, what all the rules of one kind need to know of the arguments. */
export interface Collector {
  /** Each string value. */
  readString?(text: string, place: Place): void;
  /** Each string value that may be a path or an address: those of opaque arguments are not. */
  readText?(text: string, role: KeyRole, place: Place): void;
  /** Each key, likewise. */
  readKey?(key: string, place: Place): void;
  /** Each member of an object, after its value has been walked. */
  readMember?(key: string, value: unknown, place: Place, role: KeyRole): void;
}

/**
 * The one walk over a call's arguments. Rules first ask for their collectors, the walk feeds those,
 * and each rule is then decided without another look at the arguments. So the work is the grants
 * plus the arguments, never their product.
 */
export class ArgumentWalk {
  readonly size: CompactSize;
  /** Unset by a token with argument rules, which look at just the strings that they are about. */
  checksEveryString = true;
  /** Set for a token of our schema, since any holder may have written its constraints. */
  work: Work | undefined;

  readonly #limits: Limits;
  readonly #reads: TextFilter | undefined;
  #collectors: Collector[] = [];
  #passedOver = 0;

  /** @param reads Only for explaining a miss. A verdict reads everything. */
  constructor(limits: Limits, reads?: TextFilter) {
    this.#reads = reads;
    this.#limits = limits;
    this.size = new CompactSize(limits.argumentBytes);
  }

  /** The walk's one collector of this class, made when it is first asked for. */
  collector<C extends Collector>(Class: new () => C): C {
    for (const known of this.#collectors) if (known.constructor === Class) return known as C;
    const added = new Class();
    this.#collectors = append(this.#collectors, added);
    return added;
  }

  /**
   * @param opaque Top-level arguments that path and domain rules skip.
   * @throws {InputError} when the arguments are not JSON, or are past a limit.
   */
  run(args: unknown, opaque: readonly string[] | undefined): void {
    if (opaque !== undefined && isPlainObject(args))
      this.#object(args, undefined, 1, false, opaque);
    else this.#value(args, undefined, undefined, 0, false);
  }

  #value(value: unknown, role: KeyRole, place: Place, depth: number, isOpaque: boolean): void {
    if (typeof value === "string") this.#string(value, role, place, isOpaque);
    else if (Array.isArray(value)) this.#array(value, role, place, depth + 1, isOpaque);
    else if (isPlainObject(value)) this.#object(value, place, depth + 1, isOpaque, undefined);
    else this.#measure(value, place);
  }

  #string(text: string, role: KeyRole, place: Place, isOpaque: boolean): void {
    if (this.checksEveryString || this.#collectors.length > 0) this.#measure(text, place);
    else this.size.addScalar(text);
    const isRead = !isOpaque && this.#reads?.(text, role, place) !== false;
    for (const collector of this.#collectors) {
      collector.readString?.(text, place);
      if (isRead) collector.readText?.(text, role, place);
    }
  }

  #array(
    items: readonly unknown[],
    role: KeyRole,
    place: Place,
    depth: number,
    isOpaque: boolean,
  ): void {
    this.#enter(items, place, depth);
    this.size.addBytes(Math.max(items.length + 1, "[]".length));
    for (let name = 0; name < items.length; name++) {
      const here = { parent: place, name };
      this.#value(dataMember(items, name, here), role, here, depth, isOpaque);
    }
  }

  #object(
    members: object,
    place: Place,
    depth: number,
    isOpaque: boolean,
    opaque: readonly string[] | undefined,
  ): void {
    this.#enter(members, place, depth);
    let size = 0;
    for (const name in members) {
      const here = { parent: place, name };
      const value = dataMember(members, name, here);
      // `JSON.stringify` leaves it out, so it never reaches the tool.
      if (value === undefined) {
        this.#passOver();
        continue;
      }
      size++;
      this.#member(name, value, here, depth, isOpaque || opaque?.includes(name) === true);
    }

    // The braces, a colon for each member, and the commas between them.
    this.size.addBytes(Math.max(size * 2 + 1, "{}".length));
  }

  #member(key: string, value: unknown, place: Place, depth: number, isOpaque: boolean): void {
    this.#measure(key, place);
    const role = this.#collectors.length === 0 ? undefined : roleOf(key);
    // First, so that what follows meets only JSON that is within the limits.
    this.#value(value, role, place, depth, isOpaque);
    const isRead = !isOpaque && this.#reads?.(key, undefined, place) !== false;
    for (const collector of this.#collectors) {
      if (isRead) collector.readKey?.(key, place);
      collector.readMember?.(key, value, place, role);
    }
  }

  /** A member that is `undefined` has no size, but looking at it is work all the same. */
  #passOver(): void {
    if (++this.#passedOver > this.#limits.argumentBytes)
      throw new LimitError("made of too many undefined members");
  }

  #enter(container: object, place: Place, depth: number): void {
    if (depth > this.#limits.nesting) throw nestingError(this.#limits.nesting);
    // The tool would be sent what it returns, and not what was checked.
    if (typeof (container as { toJSON?: unknown }).toJSON === "function") {
      throw argumentError(place, "a value with a toJSON method is not JSON");
    }
  }

  #measure(scalar: unknown, place: Place): void {
    // A string's length is known without reading it, and is the least that it can measure.
    if (typeof scalar === "string" && scalar.length > this.#limits.argumentBytes)
      this.size.addBytes(scalar.length);
    const fault = scalarFault(scalar);
    if (fault !== undefined) throw argumentError(place, fault);
    this.size.addScalar(scalar);
  }
}

/** A getter could show one value to this check and another to the tool. */
function dataMember(container: object, name: string | number, place: Place): unknown {
  const descriptor = Object.getOwnPropertyDescriptor(container, name);
  if (descriptor !== undefined && descriptor.get === undefined) return descriptor.value;
  throw argumentError(place, "a getter, an inherited member or a hole is not JSON");
}

function argumentError(place: Place, fault: string): Error {
  return errorAt(shownPlace(place), `arguments: ${fault}`);
}
