// Other people's text in a policy file. A YAML library would write line separators and bidirectional
// characters raw, where they hide what a file says, and escapes that `scalars.ts` takes for slips.

import { canonicalize, isPlainObject } from "#core";
import { asEscapes, visible } from "../../../kernel/display-text.ts";

/** Text that no version of YAML reads as anything else, inside brackets or out. */
const PLAIN =
  /^(?!(?:y|n|yes|no|on|off|true|false|null|\.inf|\.nan|\/\/)$)(?:[a-z_/]|\.[a-z])[\w./-]*$/i;

/** @param aliasFor Gives what to write in place of a value that has an anchor. */
export function yamlLine(
  value: unknown,
  aliasFor?: (value: unknown) => string | undefined,
): string {
  const alias = aliasFor?.(value);
  if (alias !== undefined) return alias;
  if (typeof value === "string") return yamlString(value);
  if (Array.isArray(value)) return `[${value.map((item) => yamlLine(item, aliasFor)).join(", ")}]`;
  if (isPlainObject(value)) {
    const members = Object.entries(value)
      .filter(([, member]) => member !== undefined)
      .map(([name, member]) => `${yamlString(name)}: ${yamlLine(member, aliasFor)}`);
    return members.length === 0 ? "{}" : `{ ${members.join(", ")} }`;
  }
  // A policy's numbers are plain decimal.
  return canonicalize(value).replace(
    /(\d)\.?(\d*)e-(\d+)/,
    (_, first, rest, places) => `0.${"0".repeat(places - 1)}${first}${rest}`,
  );
}

/** As a name or a value. */
function yamlString(text: string): string {
  if (PLAIN.test(text)) return text;
  // A policy file refuses what looks like a Windows path in double quotes.
  if (text.includes("\\") && printable(text) === text) return `'${text.replaceAll("'", "''")}'`;
  return `"${printable(text.replace(/["\\]/g, asEscapes))}"`;
}

/** YAML forbids the last two of these, and a policy file takes the first for a wrong encoding. */
export function printable(text: string): string {
  return visible(text).replace(/[\ufffd-\uffff]/g, asEscapes);
}
