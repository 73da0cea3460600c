// What release 0.1.0 wrote and showed. write/main.ts makes the folder.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const FIXTURES = fileURLToPath(new URL("0.1.0", import.meta.url));

export const ADMIN_SECRET = "an-admin-secret-of-at-least-32-characters";

export const fixtureText = (name) => readFileSync(join(FIXTURES, name), "utf8");
export const fixtureJson = (name) => JSON.parse(fixtureText(name));
export const fixtureLines = (name) => fixtureText(name).trimEnd().split("\n");
