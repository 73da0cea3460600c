// `is`, and a rule that is a bare value or a list of them. Nothing is converted or normalized.

import { canonicalize } from "../../json/canonical.ts";
import { expected, oneOrMany, type Shape, text } from "../../json/shape.ts";
import type { Place } from "../../json/value.ts";
import type { Check, Source } from "../check.ts";
import { listed, miss } from "../miss.ts";
import { isNumber, oneFormOf } from "../text/number.ts";
import type { Work } from "../work.ts";

const scalar: Shape<unknown> = (value, place) => {
  if (typeof value === "string") return text(value, place);
  if (typeof value === "boolean" || isNumber(value)) return value;
  return expected("string, number or boolean", value, place);
};

const scalarOrNull: Shape<unknown> = (value, place) =>
  value === null ? value : scalar(value, place);

export function is(source: Source): Check {
  return oneOf(source.read("is", oneOrMany(scalarOrNull)));
}

export function bareValues(written: unknown, place: Place): Check {
  return oneOf(oneOrMany(scalar)(written, place));
}

function oneOf(values: readonly unknown[]): Check {
  const allowed = new Set(values.map((each) => comparable(each)));
  const other = miss("is", () => listed(values.map((each) => canonicalize(each))));
  return (value, work) => {
    if (typeof value === "string") work.spend(value.length);
    return allowed.has(comparable(value, work)) ? undefined : other;
  };
}

function comparable(value: unknown, work?: Work): unknown {
  return typeof value !== "string" && isNumber(value) ? oneFormOf(value, work) : value;
}
