// `custom`: whether the call has a given key, and every member with that key has a given value.

import type { Place } from "../../json/value.ts";
import type { Collector } from "../argument-walk.ts";
import { foldCase } from "../text/key-roles.ts";
import type { Rule } from "./rule.ts";

interface Member {
  readonly value: unknown;
  readonly place: Place;
}

type Found = "nowhere" | "nested" | "top";

/** The members whose keys are the same but for case. */
interface MemberGroup {
  /** For each exact key and value that a rule wants, the best place where a member has them. */
  readonly found: Map<string, Map<unknown, Found>>;
  first: Member | undefined;
  firstToDiffer: Member | undefined;
}

class MemberCollector implements Collector {
  readonly #groups = new Map<string, MemberGroup>();
  #longestKey = 0;

  groupOf(foldedKey: string): MemberGroup {
    const group = this.#groups.get(foldedKey) ?? {
      found: new Map(),
      first: undefined,
      firstToDiffer: undefined,
    };
    this.#groups.set(foldedKey, group);
    this.#longestKey = Math.max(this.#longestKey, foldedKey.length);
    return group;
  }

  readMember(key: string, value: unknown, place: Place): void {
    // Folding is slow, and never shortens a key.
    const group = key.length > this.#longestKey ? undefined : this.#groups.get(foldCase(key));
    if (group === undefined) return;
    const found = group.found.get(key);
    if (found?.has(value) && found.get(value) !== "top")
      found.set(value, place?.parent === undefined ? "top" : "nested");
    group.first ??= { value, place };
    if (value !== group.first.value) group.firstToDiffer ??= { value, place };
  }
}

export function customRule([key, value]: readonly [string, string]): Rule {
  const foldedKey = foldCase(key);
  const placeOfOtherValue = ({
    first,
    firstToDiffer,
  }: MemberGroup): { place: Place } | undefined => {
    const other = first?.value === value ? firstToDiffer : first;
    return other && { place: other.place };
  };
  return {
    prepare(walk) {
      const { found } = walk.collector(MemberCollector).groupOf(foldedKey);
      found.set(key, (found.get(key) ?? new Map<unknown, Found>()).set(value, "nowhere"));
    },
    chioMiss(walk) {
      const group = walk.collector(MemberCollector).groupOf(foldedKey);
      return group.found.get(key)?.get(value) === "nowhere"
        ? { cause: "member_missing", at: placeOfOtherValue(group) }
        : undefined;
    },
    addedMiss(walk) {
      const group = walk.collector(MemberCollector).groupOf(foldedKey);
      const at = placeOfOtherValue(group);
      if (at !== undefined) return { cause: "member_differs", at };
      // The tool reads its own argument, and would use a default if only a nested one were there.
      return group.found.get(key)?.get(value) === "top" ? undefined : { cause: "member_nested" };
    },
  };
}
