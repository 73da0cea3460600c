// The admin secret and the tenants' secrets. They reach workerd only through its environment.

import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { Misuse } from "../exit.ts";
import { readText } from "../input.ts";
import { replaceFile } from "../replace-file.ts";

/** `<TENANT>__<NAME>` */
export const SECRET_NAME = /^[A-Z\d]+(?:_[A-Z\d]+)*__\w+$/;

/** Linux lets one variable have 128 KiB. */
const MOST_BYTES = 120 * 1024;

/** Shorter text is in too many innocent lines. */
const LEAST_HIDDEN = 8;

export function tenantSecrets(): Record<string, string> {
  const named = Object.entries(process.env).filter(([name]) => SECRET_NAME.test(name));
  const secrets = Object.fromEntries(named) as Record<string, string>;
  if (Buffer.byteLength(JSON.stringify(secrets)) > MOST_BYTES)
    throw new Misuse(`the tenants' secrets may have ${MOST_BYTES} bytes in all`);
  return secrets;
}

export interface AdminKey {
  readonly key: string;
  /** Says where it is. */
  readonly note: string;
}

/** From the environment, or else from `file`, which the first run makes. */
export async function adminKey(file: string): Promise<AdminKey> {
  const given = process.env.CAPGATE_ADMIN_KEY;
  if (given !== undefined)
    return { key: checked(given, "CAPGATE_ADMIN_KEY"), note: "the admin key is CAPGATE_ADMIN_KEY" };
  const isNew = !existsSync(file);
  if (isNew)
    await replaceFile(file, async () => ({ text: `${randomBytes(32).toString("hex")}\n` }));
  if ((await stat(file)).mode & 0o006)
    throw new Misuse(
      `${file}: every user may read or change it; remove it to get a new key, or chmod it to 600`,
    );
  const note = `${isNew ? "made an admin key, which is" : "the admin key is"} in ${file}`;
  return { key: checked(await readText(file), file), note };
}

function checked(text: string, source: string): string {
  const key = text.trim();
  if (/^[!-~]{32,1024}$/.test(key)) return key;
  throw new Misuse(`${source}: an admin key has 32 to 1024 ASCII characters, and no spaces`);
}

/** workerd's own complaints quote the host that it could not reach, which may be from a secret URL. */
export function hiding(secrets: readonly string[]): (line: string) => string {
  const hidden = secrets
    .flatMap((secret) => [secret.trim(), URL.canParse(secret) ? new URL(secret).hostname : ""])
    .filter(({ length }) => length >= LEAST_HIDDEN)
    .sort((left, right) => right.length - left.length);
  return (line) => hidden.reduce((text, secret) => text.replaceAll(secret, "[secret]"), line);
}
