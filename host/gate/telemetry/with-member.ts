// Sets one member in JSON text, and leaves every other character as the client wrote it.

/**
 * The result shares its characters with `json` until it is sent, and needs no parsed values.
 *
 * @param json It has been parsed, so it is well formed and repeats no name.
 * @param path An object on the way is made if it is missing.
 */
export function withMember(json: string, path: readonly string[], value: unknown, at = 0): string {
  while (json.charCodeAt(at) <= 32) at++;
  const [name, ...rest] = path;
  const nested = (): string =>
    JSON.stringify(path.reduceRight((inner, key) => ({ [key]: inner }), value));
  if (name === undefined || json[at] !== "{")
    return json.slice(0, at) + nested() + json.slice(endOf(json, at));

  let end = at;
  while (json[end] !== "}") {
    const colon = endOf(json, end + 1);
    if (json[colon] === "}") return json.slice(0, at) + nested() + json.slice(colon + 1);
    if (JSON.parse(json.slice(end + 1, colon)) === name)
      return withMember(json, rest, value, colon + 1);
    end = endOf(json, colon + 1);
  }
  return `${json.slice(0, end)},${nested().slice(1, -1)}${json.slice(end)}`;
}

/** Where the mark is that follows the name or the value at `at`. */
function endOf(json: string, at: number): number {
  for (let depth = 0; at < json.length; at++) {
    const mark = json[at];
    if (mark === '"') at = closingQuote(json, at);
    else if (mark === "{" || mark === "[") depth++;
    else if (
      mark === "}" || mark === "]" ? depth-- === 0 : !depth && (mark === "," || mark === ":")
    )
      break;
  }
  return at;
}

function closingQuote(json: string, at: number): number {
  for (;;) {
    at = json.indexOf('"', at + 1);
    let backslashes = 0;
    while (json[at - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at;
  }
}
