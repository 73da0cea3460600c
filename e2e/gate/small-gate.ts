// Run under a small heap: serves a gate as the manual does, and prints its port.

import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { createGate } from "capgate/worker";
import { issuer } from "../support/tokens.ts";

const gate = createGate({
  trustedIssuers: [issuer.hex],
  mcp: { path: "/mcp", server_id: "s" },
  // Both take their time, so that requests overlap at every step.
  authorize: () => sleep(20, true),
  upstream: () => sleep(400, Response.json({ ran: true })),
  log: false,
});
serve({ fetch: gate.fetch, hostname: "127.0.0.1", port: 0 }, ({ port }) => console.log(port));
