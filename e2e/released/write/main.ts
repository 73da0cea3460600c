// Writes a release's fixtures from a built checkout of it. Each part may be named to write it alone.
//
//   npx tsx e2e/released/write/main.ts <checkout> [part...]

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { browserFiles } from "./browser.ts";
import { extensionFiles } from "./extension.ts";
import { libraryFiles } from "./library.ts";
import { manualFiles } from "./manual.ts";
import { shellFiles } from "./shell.ts";

const PARTS = {
  browser: browserFiles,
  extension: extensionFiles,
  library: libraryFiles,
  manual: manualFiles,
  shell: shellFiles,
};

const [given, ...names] = process.argv.slice(2);
if (given === undefined || names.some((name) => !(name in PARTS))) {
  console.error(`usage: main.ts <checkout> [${Object.keys(PARTS).join("|")}]...`);
  process.exit(2);
}
const checkout = resolve(given);
const { version } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
const commit = execFileSync("git", ["describe", "--always", "--dirty"], { cwd: checkout });

for (const part of names.length > 0 ? names : Object.keys(PARTS)) {
  const files = { ...(await PARTS[part](checkout)), COMMIT: commit };
  const folder = join("e2e/released", version, part);
  rmSync(folder, { recursive: true, force: true });
  for (const [name, content] of Object.entries(files)) {
    const isText = typeof content === "string" || Buffer.isBuffer(content);
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), isText ? content : `${JSON.stringify(content, null, 2)}\n`);
  }
  console.log(`${folder}: ${Object.keys(files).length} files`);
}
