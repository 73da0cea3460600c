import { editDistance, looseName } from "#core";

/** The comparison takes quadratic time, and nobody types a longer name. */
const LONGEST = 64;

function distance(name: string, other: string, bound: number): number {
  return name.length > LONGEST ? bound : editDistance(looseName(name), looseName(other), bound);
}

/** @param fixes Names from elsewhere, each with ours for the same thing. */
export function likelyName(
  name: string,
  known: readonly string[],
  fixes: Readonly<Record<string, string>> = {},
): string | undefined {
  if (Object.hasOwn(fixes, name)) return fixes[name];
  const bound = name.length > 4 ? 3 : 2;
  const distanceTo = (each: string): number => distance(name, each, bound);
  const [nearest] = known.toSorted((left, right) => distanceTo(left) - distanceTo(right));
  return nearest !== undefined && distanceTo(nearest) < bound ? nearest : undefined;
}

export function didYouMean(
  name: string,
  known: readonly string[],
  fixes?: Readonly<Record<string, string>>,
): string {
  const likely = likelyName(name, known, fixes);
  return likely === undefined ? `expected one of ${known.join(", ")}` : `write ${likely}`;
}

/** Whether the two differ only in case or punctuation, by one character, or by two that are swapped. */
export function isSlipFor(name: string, meant: string): boolean {
  const letters = (text: string): string => [...looseName(text)].sort().join("");
  const edits = meant === "*" ? 3 : distance(name, meant, 3);
  return edits <= 1 || (edits === 2 && letters(name) === letters(meant));
}
