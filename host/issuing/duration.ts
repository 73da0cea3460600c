const SECONDS: Readonly<Record<string, number>> = {
  "": 1,
  s: 1,
  m: 60,
  h: 3600,
  d: 86_400,
  w: 604_800,
};

/** For a message. */
export const DURATIONS = "90s, 15m, 1h or 7d";

/** `undefined` if the text is no duration. A number alone is seconds. */
export function secondsIn(text: string): number | undefined {
  const [, count, unit = ""] = /^(\d+)([smhdw]?)$/.exec(text) ?? [];
  return count === undefined ? undefined : Number(count) * (SECONDS[unit] as number);
}
