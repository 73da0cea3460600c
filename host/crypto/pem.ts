import { base64ToHex } from "./bytes.ts";

/**
 * The content of each whole block with this label, in hex. A key that has been through JSON or an
 * environment variable often has `\n` written out, and base64 has no backslash to confuse it with.
 *
 * @throws {InputError}
 */
export function pemBlocks(text: string, label: "PUBLIC KEY" | "PRIVATE KEY"): string[] {
  const block = new RegExp(
    String.raw`-----BEGIN ${label}-----([\s\w+/=]*)-----END ${label}-----`,
    "g",
  );
  return [...text.replace(/\\{1,2}[rn]/g, "\n").matchAll(block)].map(([, body]) =>
    base64ToHex(body),
  );
}
