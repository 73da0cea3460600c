// `max_length` and `max_args_size`: whether each string, or the whole call, is small enough.

import type { U64 } from "../../json/shape.ts";
import type { Place } from "../../json/value.ts";
import { exceedsBytes, utf8Length } from "../../text.ts";
import type { Collector } from "../argument-walk.ts";
import type { Rule } from "./rule.ts";

class LongestStringCollector implements Collector {
  bytes = 0;
  place: Place;

  readString(text: string, place: Place): void {
    if (!exceedsBytes(text, this.bytes)) return;
    this.bytes = utf8Length(text);
    this.place = place;
  }
}

export function maxLengthRule(limit: U64): Rule {
  return {
    prepare: (walk) => void walk.collector(LongestStringCollector),
    chioMiss(walk) {
      const { bytes, place } = walk.collector(LongestStringCollector);
      return bytes <= limit ? undefined : { cause: "string_too_long", at: { place } };
    },
    addedMiss: () => undefined,
  };
}

export function maxArgsSizeRule(limit: U64): Rule {
  return {
    prepare: () => undefined,
    chioMiss: (walk) => (walk.size.total() <= limit ? undefined : { cause: "arguments_too_large" }),
    addedMiss: () => undefined,
  };
}
