// `members` and `keys`.

import { isPlainObject } from "../../json/value.ts";
import { type Check, namesOf, type Source } from "../check.ts";
import { PreparedMap } from "../map.ts";
import { miss } from "../miss.ts";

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
    for (const name of namesOf(value, work)) {
      const inner = value[name] === undefined ? undefined : check(name, work);
      // The name is the value here, so it is not repeated.
      if (inner) return miss("keys", () => `an object whose keys are each ${inner.demand()}`, 1);
    }
    return undefined;
  };
}
