// Chio measures, trims and orders text as Rust does. JavaScript's own methods differ from that
// outside ASCII, and a difference here would be a difference in verdicts.

export function utf8Length(text: string): number {
  let bytes = text.length;
  // A search passes over ASCII several times quicker than the loop.
  for (let index = text.search(/[^\0-\x7f]/); index >= 0 && index < text.length; index++) {
    const unit = text.charCodeAt(index);
    // Each half of a surrogate pair stands for two of its four bytes.
    if (unit > 0x7f) bytes += unit > 0x7ff && (unit < 0xd800 || unit > 0xdfff) ? 2 : 1;
  }
  return bytes;
}

/** Whether `text` is over `limit` UTF-8 bytes, without reading it when its length settles that. */
export function exceedsBytes(text: string, limit: number): boolean {
  return text.length > limit || (text.length * 3 > limit && utf8Length(text) > limit);
}

/** Orders by UTF-8 bytes, which is code point order; `<` orders by UTF-16 code units. */
export function compareUtf8(left: string, right: string): number {
  let index = 0;
  while (index < left.length && left[index] === right[index]) index++;
  return (left.codePointAt(index) ?? -1) - (right.codePointAt(index) ?? -1);
}

export function asciiLowerCase(text: string): string {
  // Most text has no capital, and a search finds that out sooner than `replace` does.
  return /[A-Z]/.test(text) ? text.replace(/[A-Z]+/g, (run) => run.toLowerCase()) : text;
}

/** Unicode White_Space: unlike `trim`, it includes U+0085 and excludes U+FEFF. */
export function trimWhitespace(text: string): string {
  // Printable ASCII is told without the pattern, which is slower.
  return trimWhile(text, (char) => (char <= " " || char > "~") && /\p{White_Space}/u.test(char));
}

export function trimDots(text: string): string {
  return trimWhile(text, (char) => char === ".");
}

/** Without any of these characters at its end. */
export function trimEnd(text: string, characters: string): string {
  let end = text.length;
  while (end > 0 && characters.includes(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

// A loop, because a pattern anchored at the end takes quadratic time on a long run.
export function trimWhile(text: string, strips: (char: string) => boolean): string {
  let start = 0;
  let end = text.length;
  while (start < end && strips(text.charAt(start))) start++;
  while (end > start && strips(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

/** A name from untrusted input, made fit for a message: short, quoted and on one line. */
export function quoteName(name: string): string {
  return JSON.stringify(shorten(name, 64));
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}

/**
 * A copy to keep. A slice keeps alive the whole string that it was cut from, and that may be an
 * 8 MiB request. `join` writes a new, flat string, which is also quicker to read than a slice.
 */
export function detached(text: string): string {
  return [text.slice(0, 1), text.slice(1)].join("");
}

/** For a change to single characters. `replace` holds all of its matches at once, and may find millions. */
export function inPieces(text: string, change: (piece: string) => string): string {
  let changed = "";
  for (let at = 0; at < text.length; at += 65_536)
    changed += detached(change(text.slice(at, at + 65_536)));
  return changed;
}
