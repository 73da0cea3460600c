import { InputError, isPlainObject, parseJson, prefixErrors } from "#core";
import { readPublicKeys } from "../crypto/public-keys.ts";
import type { KernelOptions } from "./options.ts";

/** What a Worker or a Lambda function is configured by. Wrangler hands over JSON already parsed. */
export interface Variables {
  /** A JSON array of public keys. Unset, every token is denied. */
  readonly CHIO_TRUSTED_ISSUERS?: unknown;
  /** A JSON object of other options. */
  readonly CAPGATE_OPTIONS?: unknown;
}

/** @throws {InputError} naming the variable. */
export function optionsFromVariables(variables: Variables): KernelOptions {
  const trustedIssuers = readPublicKeys(
    variables.CHIO_TRUSTED_ISSUERS || [],
    "CHIO_TRUSTED_ISSUERS",
  );
  const options = jsonObjectVariable("CAPGATE_OPTIONS", variables.CAPGATE_OPTIONS);
  if (Object.hasOwn(options, "trustedIssuers")) {
    throw new InputError("CAPGATE_OPTIONS: trusted issuers belong in CHIO_TRUSTED_ISSUERS");
  }
  return { ...options, trustedIssuers };
}

export function jsonObjectVariable(
  name: string,
  value: unknown,
): Readonly<Record<string, unknown>> {
  return prefixErrors(name, () => {
    const parsed = typeof value === "string" ? parseJson(value.trim() || "{}") : (value ?? {});
    if (isPlainObject(parsed)) return parsed;
    throw new InputError("expected a JSON object");
  });
}
