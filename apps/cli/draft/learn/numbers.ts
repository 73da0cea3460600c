// Ranges. A bound is rounded outwards to 1, 2 or 5 and zeros, so it tells a number's size and no more.

import type { Keywords } from "#core";

/** A larger number is more likely to name something than to count it. */
export const LARGEST = 1e9;

export function withNumber({ min = 0, max = 0 }: Keywords, number: number): Keywords {
  const least = Math.min(Number(min), -roundUp(-number));
  return { ...(least < 0 && { min: least }), max: Math.max(Number(max), roundUp(number)) };
}

function roundUp(number: number): number {
  if (number <= 0) return 0;
  const unit = 10 ** Math.max(0, Math.floor(Math.log10(number)));
  return unit * ([1, 2, 5].find((digit) => digit * unit >= number) ?? 10);
}
