// `members` and `keys`.

import { isPlainObject } from "../../json/value.ts";
import type { Check, Source } from "../check.ts";
import { PreparedMap } from "../map.ts";
import { miss } from "../miss.ts";
import { STEPS_FOR_A_NAME } from "../work.ts";

export function members(source: Source): Check {
  const map = source.read(
    "members",
    (written, place) => new PreparedMap(written, place, "members", source.rule),
  );
  return (value, work) => map.misses(value, work, 1)?.[0];
}

export function keys(source: Source): Check {
  const { check } = source.read("keys", source.rule);
  const noObject = miss("keys", () => "an object");
  return (value, work) => {
    if (!isPlainObject(value)) return noObject;
    const names = Object.keys(value);
    work.spend(STEPS_FOR_A_NAME * names.length);
    for (const name of names) {
      const inner = value[name] === undefined ? undefined : check(name, work);
      // The name is the value here, so it is not repeated.
      if (inner) return miss("keys", () => `an object whose keys are each ${inner.demand()}`, 1);
    }
    return undefined;
  };
}
