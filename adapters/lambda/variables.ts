import { readSettings, type Settings } from "../../host/kernel/options.ts";
import { jsonObjectVariable } from "../../host/kernel/variables.ts";

/** The extension's options but for its issuers: a function shares its variables. @throws {InputError} */
export function extensionSettings(): Settings {
  const options = jsonObjectVariable("CAPGATE_OPTIONS", process.env.CAPGATE_OPTIONS);
  return readSettings({ ...options, trustedIssuers: [] });
}
