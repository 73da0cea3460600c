// Node, Deno and Bun. Each is a function that calls a module's default export in a new process.

import { execFile } from "node:child_process";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { NODE_VERSIONS, nodePath, npmBinary } from "./install.ts";

const OFFLINE = { DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };

function runtime(program, ...flags) {
  return async (module, input) => {
    const running = promisify(execFile)(
      program,
      [...flags, "e2e/portability/guests/call.js", resolve(module)],
      { env: OFFLINE, maxBuffer: 2 ** 26, timeout: 100_000 },
    );
    running.child.stdin.end(JSON.stringify(input));
    return JSON.parse((await running).stdout);
  };
}

export const DENO_AND_BUN = Object.entries({
  Deno: runtime(
    npmBinary("@deno", "deno"),
    ...["run", "--no-lock", "--cached-only", "--allow-read", "--allow-net=127.0.0.1"],
  ),
  Bun: runtime(npmBinary("@oven", "bin/bun"), "--no-install"),
});

export const SERVERS = [
  ...NODE_VERSIONS.map((version) => [`Node ${version}`, runtime(nodePath(version))]),
  ...DENO_AND_BUN,
];
