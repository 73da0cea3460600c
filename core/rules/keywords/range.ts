// `min` and `max`. A string counts if it is plain decimal, because a query has only strings.

import { expected, type Shape } from "../../json/shape.ts";
import type { Check, Source } from "../check.ts";
import { miss } from "../miss.ts";
import { compareNumbers, isNumber, isPlainDecimal, oneFormOf } from "../text/number.ts";

const bound: Shape<number | bigint> = (value, place) =>
  isNumber(value) ? oneFormOf(value) : expected("number", value, place);

export function range(source: Source): Check {
  const max = source.has("max") ? source.read("max", bound) : undefined;
  // Whoever writes `max: 5000` for an amount does not mean to allow -1000000.
  const defaultMin = max !== undefined && max >= 0 ? 0 : undefined;
  const min = source.has("min") ? source.read("min", bound) : defaultMin;

  const demand = (keyword: string) => (): string => {
    if (max === undefined) return `a number of at least ${min} (${keyword})`;
    return min === undefined
      ? `a number of at most ${max} (${keyword})`
      : `a number of at least ${min} and at most ${max} (${keyword})`;
  };
  const keyword = max === undefined ? "min" : "max";
  const noNumber = miss(keyword, demand(keyword));
  const [low, high] = [miss("min", demand("min"), 1), miss("max", demand("max"), 1)];

  return (value, work) => {
    let number: number | bigint | string;
    if (isNumber(value)) number = oneFormOf(value, work);
    else if (isPlainDecimal(value, work)) number = value;
    else return noNumber;
    if (min !== undefined && compareNumbers(number, min, work) < 0) return low;
    return max !== undefined && compareNumbers(number, max, work) > 0 ? high : undefined;
  };
}
