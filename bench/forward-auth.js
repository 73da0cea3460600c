// Each proxy with its file from examples/proxies, asking `capgate serve`, beside the same proxy
// asking a server that checks nothing.

import { once } from "node:events";
import { createServer } from "node:http";
import { lacks, startProxy } from "../e2e/forward-auth/proxies.ts";
import { GATES, JSON_TYPE, TOKEN } from "../e2e/forward-auth/support.ts";
import { printTable } from "./measure.js";
import { raceLoads } from "./wrk.js";

/** It is both the API and the server that checks nothing. */
function sayYes(request, response) {
  const isAsked = request.url.startsWith("/v1/forward-auth");
  if (isAsked) response.setHeader("x-accel-redirect", "@capgate_allowed");
  request.resume().on("end", () => response.end(isAsked ? "" : "ran"));
}

/** Caddy asks only about requests without a body. */
const BODY_BYTES = { nginx: [100, 100_000], caddy: [0], traefik: [100, 100_000] };

async function rowsFor(name, api) {
  const gate = await GATES.serve(name, api);
  const proxies = [
    await startProxy(name, { gate: api.port, api: api.port }),
    await startProxy(name, { gate: gate.port, api: api.port }),
  ];
  try {
    const rows = [];
    for (const bytes of BODY_BYTES[name]) {
      const loads = proxies.map(({ port }) => ({
        url: `http://127.0.0.1:${port}/notes/1`,
        headers: { ...JSON_TYPE, "x-chio-capability": TOKEN },
        body: bytes === 0 ? "" : JSON.stringify({ text: "x".repeat(bytes) }),
        expected: "ran",
      }));
      const [[, unchecked], [, checked, share]] = await raceLoads(loads);
      rows.push([name, bytes, unchecked, checked, share]);
    }
    return rows;
  } finally {
    await Promise.all([gate, ...proxies].map(({ stop }) => stop()));
  }
}

export default async function benchForwardAuth() {
  const server = createServer(sayYes).listen(0, "127.0.0.1");
  await once(server, "listening");
  const rows = [];
  for (const name of Object.keys(BODY_BYTES))
    if (!lacks(name)) rows.push(...(await rowsFor(name, server.address())));
  server.close();
  const header = ["Proxy", "Body, bytes", "Calls/s, unchecked", "With capgate serve", "Share"];
  printTable("Calls through a reverse proxy that asks about each, with the log on.", header, rows);
}
