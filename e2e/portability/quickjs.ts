// Embeds dist/core.js in QuickJS as a native host would. This process is the host: it answers the
// guest's calls over a pipe, one line of JSON each way.

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { builtCore, bundleWhole, CORE } from "../../build/bundles.ts";
import { nodeBackend } from "../../host/crypto/node.ts";
import { quickJsPath } from "./install.ts";
import { scratchFolder } from "./scratch.ts";

const GUEST = "e2e/portability/guests/quickjs";

const fromPipe = (message) => (typeof message === "string" ? message : Uint8Array.from(message));

export async function callInQuickJs(job, input) {
  const cwd = scratchFolder({
    "core.js": readFileSync(CORE),
    "start.js": readFileSync(`${GUEST}/start.js`),
    "host.js": readFileSync(`${GUEST}/host.js`),
    "jobs.js": await bundleWhole(`${GUEST}/jobs.ts`, {
      plugins: [builtCore("import")],
      external: ["./host.js"],
      inject: [`${GUEST}/decoders.ts`],
    }),
  });
  const host = {
    input: () => input,
    sha256: (message) => nodeBackend.sha256(fromPipe(message)),
    verify: (check) => nodeBackend.verify({ ...check, message: fromPipe(check.message) }),
    atob,
    decodeUtf8: (bytes) => new TextDecoder("utf-8", { fatal: true }).decode(fromPipe(bytes)),
  };
  const answer = (name, argument) => {
    try {
      return { value: host[name](argument) };
    } catch ({ message }) {
      return { error: message };
    }
  };

  const guest = spawn(quickJsPath, ["--module", "start.js", job], {
    cwd,
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => guest.kill());
  for await (const line of createInterface(guest.stdout)) {
    const [name, argument] = JSON.parse(line);
    if (name === "finish") return argument;
    guest.stdin.write(`${JSON.stringify(answer(name, argument))}\n`);
  }
  throw new Error("QuickJS ended without an answer");
}
