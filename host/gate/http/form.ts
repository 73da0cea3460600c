// An opaque body is not checked, but Rails and Laravel take a request's method from a form's field.

import type { Payload } from "./content.ts";

const FIELD_NAME = /(?:^|[&;])([^&;=]{7,})/g;
/** Wherever it stands, since servers differ on which of a part's headers and parameters names it. */
const PART_NAME = /(?:[;:]\s*name\s*=|content-id:)\s*["']?([^"';\r\n]+)/gi;

/** To PHP, `.` is `_`, and a leading space is nothing. */
const METHOD = /^[ +]*[_.]method(\s*$|\0)/i;

export function isForm(type: string): boolean {
  return /multipart|urlencoded/i.test(type);
}

export function hasMethodField({ type, body }: Payload): boolean {
  if (typeof body === "string" || !isForm(type)) return false;
  const text = new TextDecoder().decode(body);
  for (const [, name = ""] of text.matchAll(/^multipart/i.test(type) ? PART_NAME : FIELD_NAME))
    if (METHOD.test(name.replace(/\\|%([\da-f]{2})/gi, unescaped))) return true;
  return false;
}

function unescaped(_: string, hex: string | undefined): string {
  return hex ? String.fromCharCode(Number.parseInt(hex, 16)) : "";
}
