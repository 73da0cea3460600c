import { editDistance, looseName } from "#core";

/** @param fixes Names from elsewhere, each with ours for the same thing. */
export function likelyName(
  name: string,
  known: readonly string[],
  fixes: Readonly<Record<string, string>> = {},
): string | undefined {
  if (Object.hasOwn(fixes, name)) return fixes[name];
  const bound = name.length > 4 ? 3 : 2;
  const distanceTo = (each: string): number =>
    editDistance(looseName(each), looseName(name), bound);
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
  const [one, other] = [looseName(name), looseName(meant)];
  const sorted = (text: string): string => [...text].sort().join("");
  return meant !== "*" && editDistance(one, other, 3) <= (sorted(one) === sorted(other) ? 2 : 1);
}
