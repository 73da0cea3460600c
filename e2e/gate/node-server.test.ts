// The gate behind Hono's Node server, which has a `Response` of its own.

import { once } from "node:events";
import { serve } from "@hono/node-server";
import { createGate } from "capgate/worker";
import { expect, test } from "vitest";
import { issuer } from "../support/tokens.ts";

test("each of the gate's own answers has its own length", async ({ onTestFinished }) => {
  const gate = createGate({ trustedIssuers: [issuer.hex], log: false });
  const server = serve({ fetch: gate.fetch, hostname: "127.0.0.1", port: 0 });
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const post = async (path) => {
    const url = `http://127.0.0.1:${server.address().port}${path}`;
    return (await fetch(url, { method: "POST", headers: { "x-chio-capability": "junk" } })).json();
  };
  expect(await post("/nowhere")).toMatchObject({ error: "not_found" });
  expect(await post("/chio/tools/s/t")).toMatchObject({ code: "malformed_token" });
});
