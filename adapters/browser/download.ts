import { DIAGNOSTIC_SCHEMA, type Diagnostic } from "../../host/kernel/diagnostic.ts";

/** Browsers read the file's URL some time after the click, and do not say when. */
const URL_LIFETIME_MS = 60_000;

/**
 * Saves a diagnostic as a JSON file, and gives the file's name. One with `inputs` is a credential,
 * and its name ends in `-credential.json`.
 *
 * @throws {TypeError} unless it is given what `kernel.explain` resolved to.
 */
export function downloadDiagnostic(diagnostic: Diagnostic): string {
  if (diagnostic?.schema !== DIAGNOSTIC_SCHEMA)
    throw new TypeError("downloadDiagnostic: expected what `await kernel.explain()` gives");
  const { call, verdict, now, inputs } = diagnostic;
  const parts = [call?.server_id, call?.tool_name, verdict.code];
  const name = fileName(parts, now, inputs === undefined ? "" : "-credential");
  saveJson(name, `${JSON.stringify(diagnostic, null, 2)}\n`);
  return name;
}

/** Such as `capgate-fs-read_file-expired-20270101T120000Z.json`, which any file system takes. */
export function fileName(
  parts: readonly (string | undefined)[],
  seconds: number | null = null,
  suffix = "",
): string {
  const words = parts.map((part) => part?.slice(0, 40).match(/\w+/g)?.join("_"));
  const time: string | null = new Date(seconds === null ? Date.now() : seconds * 1000).toJSON();
  const stamp = time?.replace(/[-:+]|\.\d+/g, "");
  return `${["capgate", ...words, stamp].filter(Boolean).join("-")}${suffix}.json`;
}

export function saveJson(name: string, json: string): void {
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), URL_LIFETIME_MS);
}
