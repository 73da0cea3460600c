// Installs the dependencies of each folder given, unless they already match its lock file.
// Plain JavaScript, because it runs before anything that could compile TypeScript is there.

import { execSync } from "node:child_process";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

for (const folder of process.argv.slice(2)) {
  const lock = join(folder, "package-lock.json");
  const installed = join(folder, "node_modules", ".installed-lock.json");
  if (existsSync(installed) && readFileSync(installed).equals(readFileSync(lock))) continue;
  // No package here needs its install script: native binaries come as optional dependencies.
  execSync("npm ci --include=dev --ignore-scripts", { cwd: folder, stdio: "inherit" });
  copyFileSync(lock, installed);
}
