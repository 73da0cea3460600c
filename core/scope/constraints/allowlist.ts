// `audience_allowlist` and `memory_store_allowlist`: whether every name in a call is on a list.

import type { Place } from "../../json/value.ts";
import type { Collector } from "../argument-walk.ts";
import type { Miss } from "../miss.ts";
import type { KeyRole } from "../text/key-roles.ts";
import type { Rule } from "./rule.ts";

/** The names under one group of keys. */
class Names {
  readonly places = new Map<string, Place>();
  malformed: Miss | undefined;

  /** Takes a string, or nested arrays of only strings, and says how many strings there were. */
  add(value: unknown, place: Place, capacity: number): number {
    if (typeof value === "string") {
      if (this.places.size < capacity && !this.places.has(value)) this.places.set(value, place);
      return 1;
    }
    if (!Array.isArray(value)) {
      this.malformed ??= { cause: "not_a_list_of_names", at: { place } };
      return 0;
    }
    let count = 0;
    for (let name = 0; name < value.length; name++)
      count += this.add(value[name], { parent: place, name }, capacity);
    return count;
  }

  missOn(allowed: ReadonlySet<string>): Miss | undefined {
    if (this.malformed !== undefined) return this.malformed;
    for (const [name, place] of this.places) {
      if (!allowed.has(name)) return { cause: "name_not_allowed", at: { place } };
    }
    return undefined;
  }
}

abstract class NameCollector implements Collector {
  /** Of the keys that Chio reads, and of those that it does not. */
  abstract readonly role: KeyRole;
  abstract readonly addedRole: KeyRole;
  readonly seenByChio = new Names();
  readonly skippedByChio = new Names();
  /** One more name than the longest list holds is enough to fail every list. */
  capacity = 0;

  readMember(_key: string, value: unknown, place: Place, role: KeyRole): void {
    if (role === this.role && this.seenByChio.add(value, place, this.capacity) === 0)
      this.seenByChio.malformed ??= { cause: "not_a_list_of_names", at: { place } };
    // Tools send `cc` and its like as `null` or empty when there is none.
    if (role === this.addedRole && value !== null && value !== "")
      this.skippedByChio.add(value, place, this.capacity);
  }
}

export class AudienceCollector extends NameCollector {
  readonly role = "audience";
  readonly addedRole = "addedAudience";
}

export class StoreCollector extends NameCollector {
  readonly role = "store";
  readonly addedRole = "addedStore";
}

export function allowlistRule(list: readonly string[], Class: new () => NameCollector): Rule {
  const allowed = new Set(list);
  return {
    prepare(walk) {
      const names = walk.collector(Class);
      names.capacity = Math.max(names.capacity, allowed.size + 1);
    },
    chioMiss: (walk) => walk.collector(Class).seenByChio.missOn(allowed),
    addedMiss(walk) {
      const { seenByChio, skippedByChio } = walk.collector(Class);
      const isEmpty = seenByChio.places.size + skippedByChio.places.size === 0;
      return skippedByChio.missOn(allowed) ?? (isEmpty ? { cause: "no_name" } : undefined);
    },
  };
}
