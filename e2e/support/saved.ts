import { readFileSync } from "node:fs";

/** What version 0.1.0 wrote: its history's rows, a diagnostic, a receipt, an action and its export. */
export const SAVED = JSON.parse(
  readFileSync(new URL("saved-by-0.1.0.json", import.meta.url), "utf8"),
);
