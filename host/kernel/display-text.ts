// For showing people what a token or a call says, in a terminal or on a page.

/** Leaves nothing that a terminal would obey, that would reorder its neighbours, or that has no width. */
export function visible(text: string): string {
  // Not the joiners and variation selectors, without which emoji and some scripts are misspelt.
  const hidden =
    /(?!\u200c|\u200d|[\ufe00-\ufe0f])[\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029]/gu;
  return text.replace(hidden, asEscapes);
}

/** Each UTF-16 unit as JSON's `\uXXXX`. */
export function asEscapes(text: string): string {
  return text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function describeTime(seconds: number | bigint): string {
  const date = new Date(Number(seconds) * 1000);
  return Number.isNaN(date.getTime()) ? `${seconds}` : date.toISOString().replace(".000", "");
}
