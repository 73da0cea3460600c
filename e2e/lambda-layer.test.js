// The zip that is deployed, with the example's handler, under AWS's emulator.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { invokeInEmulator, needEmulator } from "./support/emulator.js";
import { FRONT_ENDS } from "./support/lambda-events.js";
import { canonical, constraint, grant, issuer, mint } from "./support/tokens.js";
import { variablesFor } from "./support/worker.js";

function eventFor(path, id) {
  const grants = [
    grant([constraint("path_prefix", "/w")], { server_id: "files", tool_name: "read" }),
  ];
  const headers = [["x-chio-capability", canonical(mint({ id, scope: { grants } }))]];
  return FRONT_ENDS["a Function URL"]({ method: "GET", url: `/read?path=${path}`, headers });
}

test("a denied or merely pending call never enters the handler", async (context) => {
  needEmulator(context);
  const layer = mkdtempSync(`${tmpdir()}/capgate-layer-`);
  context.onTestFinished(() => rmSync(layer, { recursive: true }));
  // A real unzip, because the executable's mode has to come from the archive.
  execFileSync("unzip", ["-q", "dist/capgate-layer.zip", "-d", layer]);

  const { results, log } = await invokeInEmulator({
    layer,
    handler: "examples/lambda/node/app.js",
    variables: variablesFor({ trustedIssuers: [issuer.hex] }),
    events: [
      eventFor("/etc/passwd", "good"),
      eventFor("/w/a", "a-token-id"),
      eventFor("/w/a", "good"),
    ],
  });
  expect(results).toMatchObject([
    { statusCode: 403, body: expect.stringContaining('"verdict":"deny"') },
    { statusCode: 403, body: expect.stringContaining('"verdict":"pending_approval"') },
    { statusCode: 200, body: "read /w/a\n" },
  ]);
  expect(log.match(/the handler ran/g)).toHaveLength(1);
  expect(log.match(/"event":"capgate.check"/g)).toHaveLength(3);
});
