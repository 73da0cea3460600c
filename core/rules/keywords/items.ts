// `each` and `max_items`. An empty array counts as absent, since to many tools it means "all".

import { type Check, count, type Source } from "../check.ts";
import { absent, miss, missAt } from "../miss.ts";
import { STEPS_FOR_A_MISS, STEPS_TO_APPLY } from "../work.ts";

export function items(source: Source): Check {
  const each = source.has("each") ? source.read("each", source.rule).check : undefined;
  const most = source.has("max_items") ? source.read("max_items", count) : undefined;

  const keyword = most === undefined ? "each" : "max_items";
  const length = most === undefined ? "one or more" : `1 to ${most}`;
  const other = miss(keyword, () => `an array of ${length} items (${keyword})`);
  const none = absent(other);

  return (value, work) => {
    if (!Array.isArray(value)) return other;
    if (value.length === 0) return none;
    if (most !== undefined && value.length > most) return other;
    if (each === undefined) return undefined;
    for (let index = 0; index < value.length; index++) {
      work.spend(STEPS_TO_APPLY);
      const inner = each(value[index], work);
      if (inner === undefined) continue;
      work.spend(STEPS_FOR_A_MISS);
      return missAt(index, inner);
    }
    return undefined;
  };
}
