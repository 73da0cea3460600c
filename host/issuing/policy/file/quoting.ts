// Other people's text in a policy file. A YAML library would write line separators and bidirectional
// characters raw, where they hide what a file says, and escapes that `scalars.ts` takes for slips.

import { asEscapes, visible } from "../../../kernel/display-text.ts";

/** Text that no version of YAML reads as anything else, inside brackets or out. */
const PLAIN =
  /^(?!(?:y|n|yes|no|on|off|true|false|null|\.inf|\.nan|\/\/)$)(?:[a-z_/]|\.[a-z])[\w./-]*$/i;

/** As a name or a value. */
export function yamlString(text: string): string {
  if (PLAIN.test(text)) return text;
  // A policy file refuses what looks like a Windows path in double quotes.
  if (text.includes("\\") && printable(text) === text) return `'${text.replaceAll("'", "''")}'`;
  return `"${printable(text.replace(/["\\]/g, asEscapes))}"`;
}

/** YAML forbids the last two of these, and a policy file takes the first for a wrong encoding. */
export function printable(text: string): string {
  return visible(text).replace(/[\ufffd-\uffff]/g, asEscapes);
}
