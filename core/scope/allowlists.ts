// `audience_allowlist` and `memory_store_allowlist`: whether every name in a call is on a list.

import type { Place } from "../json/value.ts";
import type { Miss, Rule } from "./rule.ts";
import type { Survey } from "./survey.ts";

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

export class NameSurvey {
  readonly seenByChio = new Names();
  readonly skippedByChio = new Names();
  /** One more name than the longest list holds is enough to fail every list. */
  capacity = 0;

  readMember(value: unknown, place: Place): void {
    if (this.seenByChio.add(value, place, this.capacity) > 0) return;
    this.seenByChio.malformed ??= { cause: "not_a_list_of_names", at: { place } };
  }

  /** Tools send `cc` and its like as `null` or empty when there is none. */
  readAddedMember(value: unknown, place: Place): void {
    if (value !== null && value !== "") this.skippedByChio.add(value, place, this.capacity);
  }
}

export function allowlistRule(
  list: readonly string[],
  namesIn: (survey: Survey) => NameSurvey,
): Rule {
  const allowed = new Set(list);
  return {
    ask(survey) {
      const names = namesIn(survey);
      names.capacity = Math.max(names.capacity, allowed.size + 1);
    },
    chioMiss: (survey) => namesIn(survey).seenByChio.missOn(allowed),
    addedMiss(survey) {
      const { seenByChio, skippedByChio } = namesIn(survey);
      const isEmpty = seenByChio.places.size + skippedByChio.places.size === 0;
      return skippedByChio.missOn(allowed) ?? (isEmpty ? { cause: "no_name" } : undefined);
    },
  };
}
