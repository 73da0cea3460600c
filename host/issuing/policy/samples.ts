// To compare two patterns, the evaluator is given a value that stands for all that one of them
// passes: its stars are filled with text that only another pattern's star can fit.

/** Private use, so that no pattern has it. Only `**` fits a line break. */
const STAR = "\ue000";
const DOUBLE_STAR = "\ue000\n\ue000";
const LABEL = "q7z0j3x9";

export function likeSample(pattern: string): string {
  return pattern.replace(
    /\\(.)|\*+/gs,
    (stars, escaped?: string) => escaped ?? (stars === "*" ? STAR : DOUBLE_STAR),
  );
}

/** For `host`, `url` and `email`. A CIDR range gives the address that it is written with. */
export function addressSample(keyword: "host" | "url" | "email", pattern: string): string {
  const address = keyword === "url" ? pattern : pattern.replace(/\/\d+$/, "");
  return address
    .replace(/^\*@/, `${LABEL}@`)
    .replace(/:\*/, ":61937")
    .replace(/\*\./, `${LABEL}.`)
    .replace("*", `${LABEL}.example`);
}

/** Bits, or 128 for a pattern that is no range. */
export function prefixLength(pattern: string): number {
  return Number(/^(?!.*:\/\/).*\/(\d+)$/.exec(pattern)?.[1] ?? 128);
}
