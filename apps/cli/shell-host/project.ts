// `capgate shell init`: a Cloudflare project that deploys the installed package's shell.

import { lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Misuse } from "../exit.ts";
import { fileError } from "../input.ts";

const ENTRY = `// The shell, from the capgate that is installed in this folder or above it.
// For guards of your own, export what createShell from "capgate/shell" makes.
export { default, ShellTenant } from "capgate/shell";
`;

const IGNORED = `# What \`wrangler dev\` keeps here: secrets, and the databases.
.dev.vars*
.env*
.wrangler/
`;

const HEADING = `# The shell as a Cloudflare Worker. In this folder:
#   npx wrangler deploy
`;

/** The package's own configuration, so that the two cannot drift apart. */
function wranglerConfiguration(): string {
  // From dist/, where this runs.
  return readFileSync(new URL("../shell/wrangler.toml", import.meta.url), "utf8")
    .replace(/^(?:#.*\n)+/, HEADING)
    .replace(/^main = .*/m, 'main = "index.js"')
    .replace(" -c shell/wrangler.toml", "");
}

/** Writes all of the files or none. @returns Their paths. */
export function writeProject(folder: string): string[] {
  const files = Object.entries({
    "wrangler.toml": wranglerConfiguration(),
    "index.js": ENTRY,
    ".gitignore": IGNORED,
  }).map(([name, text]) => ({ path: join(folder, name), text }));
  const paths = files.map(({ path }) => path);
  // wrangler would read either of these in place of ours.
  const rivals = ["wrangler.json", "wrangler.jsonc"].map((name) => join(folder, name));
  try {
    const taken = [...paths, ...rivals].find((path) => lstatSync(path, { throwIfNoEntry: false }));
    if (taken) throw new Misuse(`${taken} exists, so nothing was written; name another folder`);
    mkdirSync(folder, { recursive: true });
    for (const { path, text } of files) writeFileSync(path, text, { flag: "wx" });
  } catch (error) {
    throw fileError(folder, error);
  }
  return paths;
}
