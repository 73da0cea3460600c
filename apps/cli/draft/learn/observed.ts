// What has been seen of one argument, or of one member or the items of one. It keeps no value.

import { type ArgumentMap, detached, isPlainObject, type Keywords, LimitError } from "#core";
import { isArgumentName } from "./copyable.ts";
import { type Role, roleOf } from "./roles.ts";
import { Ways } from "./ways.ts";

/** Each level can take two of the 16 that rules may nest, and a command takes two more. */
const DEEPEST = 6;
const MOST_MEMBERS = 128;
const MOST_PLACES = 20_000;

/** Shared by all that is learnt from one file. */
export class Room {
  #left = MOST_PLACES;

  take(): void {
    if (--this.#left < 0)
      throw new LimitError(`the calls have more than ${MOST_PLACES} different tools and arguments`);
  }
}

export interface Context {
  readonly tool: string;
  readonly room: Room;
}

export class Observed {
  readonly #context: Context;
  /** `undefined` under keys that are not copied, where only what lies deeper is learnt. */
  readonly #role: Role | undefined;
  readonly #depth: number;
  readonly #ways = new Ways();
  #items: Observed | undefined;
  #members: Map<string, Observed> | undefined;
  #seen = 0;
  #objects = 0;
  #isSometimesEmpty = false;
  #hadEmptyArray = false;
  #isFree = false;
  /** A value of its own had no rule. */
  #isOdd = false;
  /** Or one further in. */
  #holdsOdd = false;

  constructor(context: Context, role: Role | undefined = undefined, depth = 0) {
    context.room.take();
    this.#context = context;
    this.#role = role;
    this.#depth = depth;
  }

  /** @returns Whether a rule covers the value. */
  add(value: unknown): boolean {
    this.#seen++;
    const isCovered = this.#add(value);
    this.#holdsOdd ||= !isCovered;
    return isCovered;
  }

  #add(value: unknown): boolean {
    if (this.#isFree) return true;
    if (value === null || (Array.isArray(value) && value.length === 0)) {
      this.#isSometimesEmpty = true;
      this.#hadEmptyArray ||= value !== null;
      return true;
    }
    if (this.#role === "opaque" || this.#depth > DEEPEST) return this.#free();
    if (isPlainObject(value) && this.#role !== "hidden") return this.#addObject(value);
    if (Array.isArray(value) && !this.#areWords(value)) {
      this.#items ??= new Observed(this.#context, this.#role, this.#depth + 1);
      let isCovered = true;
      for (const item of value) isCovered = this.#items.add(item) && isCovered;
      return isCovered;
    }
    const fit = this.#role === undefined ? "free" : this.#ways.add(value, this.#role);
    if (fit === "free") return this.#free();
    this.#isOdd ||= fit === "odd";
    return fit === "fits";
  }

  /**
   * @param isLoose Whether a member that had odd values gets `{}`.
   * @returns `undefined` if a required member had only such values, so that no call can pass.
   */
  map(isLoose: boolean): ArgumentMap | undefined {
    const rules: [string, Keywords][] = [];
    for (const [name, member] of this.#members ?? []) {
      const mayBeAbsent = name !== "*" && member.#seen < this.#objects;
      const rule = member.#rule(isLoose, mayBeAbsent);
      if (rule !== undefined) rules.push([name, rule]);
      else if (name !== "*" && !mayBeAbsent) return undefined;
    }
    // One that is left out must not fall to `*`, where it would be free.
    const isLost = rules.length < (this.#members?.size ?? 0) && this.#members?.has("*");
    return isLost ? undefined : Object.fromEntries(rules);
  }

  #rule(isLoose: boolean, mayBeAbsent: boolean): Keywords | undefined {
    if (this.#isFree || (this.#isOdd ? isLoose : this.#ways.isOnlyText)) return {};
    const each = this.#items ? this.#items.#rule(isLoose, false) : undefined;
    const members = this.#members && this.map(isLoose);
    const inner = [...(each ? [each] : []), ...Object.values(members ?? {})];
    const ways = [
      ...this.#ways.rules,
      ...(each ? [{ each }] : []),
      ...(members ? [{ members }] : []),
    ];
    // Arrays and objects of free text are free text.
    const isAllFree = ways.length > 0 && inner.every((rule) => Object.keys(rule).length === 0);
    if (isAllFree && this.#ways.rules.length === 0 && (isLoose || !this.#holdsOdd)) return {};
    // `optional` passes an empty array only where an array may stand.
    if (this.#hadEmptyArray && !each) ways.push({ each: { is: null } });
    if (this.#isSometimesEmpty && ways.length === 0) ways.push({ is: null });
    if (ways.length === 0) return undefined;
    const rule = ways.length === 1 ? ways[0] : { any_of: ways };
    return mayBeAbsent || this.#isSometimesEmpty ? { ...rule, optional: true } : rule;
  }

  #free(): true {
    this.#isFree = true;
    return true;
  }

  /** `["git", "status"]` is one command, and `["git status"]` a list of them. */
  #areWords([first]: readonly unknown[]): boolean {
    return this.#role === "command" && typeof first === "string" && !first.includes(" ");
  }

  #addObject(object: Readonly<Record<string, unknown>>): boolean {
    this.#objects++;
    this.#members ??= new Map();
    let isCovered = true;
    for (const key in object) {
      const member = (key !== "*" && this.#members.get(key)) || this.#memberFor(key, this.#members);
      isCovered = member.add(object[key]) && isCovered;
    }
    return isCovered;
  }

  /** A tool's author named its arguments. Keys further in may be the caller's data. */
  #memberFor(key: string, members: Map<string, Observed>): Observed {
    const role = isArgumentName(key) ? roleOf(key, this.#context.tool) : undefined;
    const isKnownWord = role !== "other" && role !== "opaque" && /^[a-z_-]{1,24}$/i.test(key);
    const isListed = role && members.size < MOST_MEMBERS && (this.#depth === 0 || isKnownWord);
    const name = isListed ? detached(key) : "*";
    const member =
      members.get(name) ??
      new Observed(this.#context, isListed ? role : undefined, this.#depth + 1);
    members.set(name, member);
    // What is under a secret's name is not looked at, even where the name is not listed.
    if (role === "opaque" || (role === "hidden" && !isListed)) member.#free();
    return member;
  }
}
