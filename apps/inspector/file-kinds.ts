// Reading a file, and telling what is in it. Whatever takes it reads it again, strictly.

import { InputError } from "#core";
import { tokenOf } from "./tokens.ts";

/** Room for a diagnostic that holds the largest arguments, escaped twice. */
const LARGEST_FILE_MIB = 64;

export interface Opened {
  readonly name: string;
  readonly text: string;
  /** `json` is an object with no sign of being any of the others. */
  readonly kind: "diagnostic" | "receipt" | "token" | "keys" | "json" | "unknown";
}

/** @throws {InputError} for a file that belongs in no field. */
export async function readFile(file: File): Promise<Opened> {
  if (file.size > LARGEST_FILE_MIB * 2 ** 20)
    throw new InputError(`it is larger than ${LARGEST_FILE_MIB} MiB`);
  const text = (await textOf(file)).trim();
  if (text === "") throw new InputError("it is empty");
  if (holdsPrivateKey(text)) throw new InputError("this is a private key; give its public key");
  return { name: file.name, text, kind: kindOf(text) };
}

/** Unlike `file.text()`, a `FileReader` follows the byte-order mark of UTF-16. */
function textOf(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
}

function holdsPrivateKey(text: string): boolean {
  return (
    /^-----BEGIN [A-Z ]{0,20}PRIVATE KEY|^seed:/m.test(text) ||
    (text.includes('"kty"') && /"(?:d|k|priv)"\s*:/.test(text))
  );
}

function kindOf(text: string): Opened["kind"] {
  const members = membersOf(text);
  const has = (...names: string[]): boolean => names.some((name) => name in (members ?? {}));
  const schema = typeof members?.schema === "string" ? members.schema : "";
  if (schema.startsWith("capgate.diagnostic.")) return "diagnostic";
  if (schema.startsWith("capgate.history."))
    throw new InputError("it is an exported history, which holds nothing that can be replayed");
  if (has("kernel_key", "receipt") || (has("events") && has("head"))) return "receipt";
  // OpenSSL may write attributes before a PEM block.
  const looksLikeKeys =
    /^-----BEGIN/m.test(text) || /^(?:\[|(?:hybrid:)?(?:p\d+:)?(?:0x)?[\da-f]{64})/i.test(text);
  if (looksLikeKeys || has("kty") || Array.isArray(members?.keys)) return "keys";
  if (has("signature", "issuer") || tokenOf(text)) return "token";
  return members ? "json" : "unknown";
}

function membersOf(text: string): Readonly<Record<string, unknown>> | undefined {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}
