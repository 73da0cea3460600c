// Biscuit's memory grows with every call, so it gets a process of its own and its best round counts.

import { fork } from "node:child_process";
import { once } from "node:events";

/** Without the second flag it can crash Node 20. */
export const BISCUIT_FLAGS = [
  "--experimental-wasm-modules",
  "--no-turbo-inline-js-wasm-calls",
  "--no-warnings",
];

export async function startBiscuit() {
  const child = fork(new URL("biscuit-process.js", import.meta.url), {
    execArgv: [...BISCUIT_FLAGS, "--import", "tsx"],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const reply = async () => (await once(child, "message"))[0];
  const sample = await reply();
  return {
    sample,
    contestant: (name) => () => child.send(name) && reply(),
    stop: () => child.disconnect(),
  };
}
