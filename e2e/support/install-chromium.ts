import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export function findOnPath(...names) {
  const folders = process.env.PATH.split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
}

export function findChromium() {
  return (
    process.env.CAPGATE_CHROMIUM ??
    findOnPath("chromium", "chromium-browser", "google-chrome") ??
    [chromium.executablePath()].find(existsSync)
  );
}

export function run(command, ...args) {
  execFileSync(command, args, {
    stdio: "inherit",
    env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
  });
}

/** False where there is no `apt-get`, or no right to use it. */
export function installFromDebian(...packages) {
  if (process.getuid?.() !== 0 || !findOnPath("apt-get")) return false;
  run("apt-get", "update", "-qq");
  run("apt-get", "install", "-y", "-qq", ...packages);
  return true;
}

export default function installChromium() {
  if (findChromium() === undefined && !installFromDebian("chromium"))
    run(process.execPath, "node_modules/playwright-core/cli.js", "install", "chromium");
}
