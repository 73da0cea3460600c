// `max_length`, in UTF-8 bytes.

import { exceedsBytes } from "../../text.ts";
import { type Check, count, isText, type Source } from "../check.ts";
import { miss } from "../miss.ts";

export function maxLength(source: Source): Check {
  const most = source.read("max_length", count);
  const tooLong = miss("max_length", () => `a string of at most ${most} bytes (max_length)`);
  return (value, work) => (isText(value, work) && !exceedsBytes(value, most) ? undefined : tooLong);
}
