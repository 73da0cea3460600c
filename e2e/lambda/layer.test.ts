// The zip that is deployed, with the example's handler, under AWS's emulator.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { writeLayer } from "../../build/layer.ts";
import { invokeInEmulator, needEmulator } from "../support/emulator.ts";
import { canonical, constraint, grant, issuer, mint } from "../support/tokens.ts";
import { variablesFor } from "../support/worker.ts";
import { FRONT_ENDS } from "./front-ends.ts";

function eventFor(path, id) {
  const grants = [
    grant([constraint("path_prefix", "/w")], { server_id: "files", tool_name: "read" }),
  ];
  const headers = [["x-chio-capability", canonical(mint({ id, scope: { grants } }))]];
  return FRONT_ENDS["a Function URL"]({ method: "GET", url: `/read?path=${path}`, headers });
}

function unzipped(context, zip = "dist/capgate-layer.zip") {
  const layer = mkdtempSync(`${tmpdir()}/capgate-layer-`);
  context.onTestFinished(() => rmSync(layer, { recursive: true }));
  // A real unzip, because the executable's mode has to come from the archive.
  execFileSync("unzip", ["-q", zip, "-d", layer]);
  return layer;
}

test("a denied or merely pending call never enters the handler", async (context) => {
  needEmulator(context);
  const layer = unzipped(context);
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

test.for(["the runtime's Node", "a Node of its own"])(
  "on %s, the function's NODE_OPTIONS do not reach the extension",
  async (kind, context) => {
    needEmulator(context);
    const layer = unzipped(context);
    if (kind === "a Node of its own") {
      // Zipping the real binary takes a minute, so a link to it replaces a small one.
      const out = await writeLayer({ node: "/bin/true", out: `${layer}/own.zip` });
      execFileSync("unzip", ["-qo", out, "-d", layer]);
      rmSync(`${layer}/capgate/node`);
      symlinkSync(process.execPath, `${layer}/capgate/node`);
    }
    writeFileSync(`${layer}/preload.cjs`, 'console.log("preloaded into", process.argv[1]);');
    const { results, log } = await invokeInEmulator({
      layer,
      handler: "examples/lambda/node/app.js",
      variables: {
        ...variablesFor({ trustedIssuers: [issuer.hex] }),
        TEST_NODE_OPTIONS: "--require /opt/preload.cjs",
      },
      events: [eventFor("/w/a", "good")],
    });
    expect(results).toMatchObject([{ statusCode: 200 }]);
    expect(log.match(/preloaded into .*/g)).toEqual([expect.stringContaining("bootstrap.js")]);
  },
);

test("a streaming handler's answers and refusals reach the caller", async (context) => {
  needEmulator(context);
  const { results } = await invokeInEmulator({
    layer: unzipped(context),
    handler: "e2e/lambda/streaming-handler.js",
    variables: variablesFor({ trustedIssuers: [issuer.hex] }),
    events: [eventFor("/w/a", "good"), eventFor("/etc/passwd", "good")],
  });
  expect(results).toMatchObject([
    { head: { statusCode: 200 }, body: "read /w/a" },
    { head: { statusCode: 403 }, body: expect.stringContaining('"code":"out_of_scope"') },
  ]);
});
