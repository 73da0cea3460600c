// Chio carries ECDSA signatures as ASN.1 DER; WebCrypto wants the two numbers side by side.
// All hex here is lower case, and every length fits in one byte on these curves.

/** r ‖ s, or `undefined` unless `der` is the one DER encoding of two numbers of that size. */
export function derToRaw(der: string, bytes: number): string | undefined {
  const rEnd = 8 + 2 * Number.parseInt(der.slice(6, 8), 16);
  const raw = [der.slice(8, rEnd), der.slice(rEnd + 4)]
    .map((integer) => integer.padStart(bytes * 2, "0").slice(-bytes * 2))
    .join("");
  return rawToDer(raw) === der ? raw : undefined;
}

export function rawToDer(raw: string): string {
  const half = raw.length / 2;
  return tagged("30", integer(raw.slice(0, half)) + integer(raw.slice(half)));
}

function integer(hex: string): string {
  const shortest = hex.replace(/^(?:00)+(?=..)/, "");
  // A set top bit would make the number negative.
  return tagged("02", shortest >= "8" ? `00${shortest}` : shortest);
}

function tagged(tag: string, content: string): string {
  return tag + (content.length / 2).toString(16).padStart(2, "0") + content;
}
