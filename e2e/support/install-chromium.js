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

export default function installChromium() {
  if (findChromium() !== undefined) return;
  const run = (command, ...args) =>
    execFileSync(command, args, {
      stdio: "inherit",
      env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" },
    });
  if (process.getuid?.() === 0 && findOnPath("apt-get")) {
    run("apt-get", "update", "-qq");
    run("apt-get", "install", "-y", "-qq", "chromium");
  } else {
    run(process.execPath, "node_modules/playwright-core/cli.js", "install", "chromium");
  }
}
