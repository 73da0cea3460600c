// AWS's Runtime Interface Emulator, in namespaces of its own with the layer mounted on /opt.

import { spawn, spawnSync } from "node:child_process";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { findOnPath } from "./install-chromium.ts";

const SET_UP = 'ip link set lo up && mount --bind "$1" /opt && shift && exec "$@"';
const inNamespaces = (layer, ...command) => ["-rmn", "sh", "-c", SET_UP, "sh", layer, ...command];

/** Skips the test, saying why, where the emulator cannot run. In CI that is a failure. */
export function needEmulator(context) {
  let obstacle;
  if (!findOnPath("aws-lambda-rie")) {
    obstacle = "aws-lambda-rie is not on PATH (conda-forge: aws-lambda-runtime-interface-emulator)";
  } else if (!findOnPath("unzip")) {
    obstacle = "unzip is not on PATH";
  } else if (
    spawnSync("unshare", inNamespaces("dist", process.execPath, "--version")).status !== 0
  ) {
    obstacle = "`unshare -rmn` with `ip` and a mount on /opt does not work here";
  }
  if (obstacle === undefined) return;
  if (process.env.CAPGATE_REQUIRE_EMULATOR) throw new Error(obstacle);
  console.warn(`Skipped "${context.task.name}": ${obstacle}`);
  context.skip(obstacle);
}

export function invokeInEmulator({ layer = "dist/lambda", handler, variables, events }) {
  const env = { PATH: process.env.PATH, TEST_HANDLER: resolve(handler), ...variables };
  const driver = spawn(
    "unshare",
    inNamespaces(layer, process.execPath, "e2e/support/emulator/drive.js"),
    {
      env,
      stdio: ["pipe", "pipe", "inherit"],
    },
  );
  driver.stdin.end(JSON.stringify(events));
  return json(driver.stdout);
}
