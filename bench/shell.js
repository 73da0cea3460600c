// Allowed actions, from the request to `executed`, on bare workerd with its database on disk.

import { mkdtempSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { createShellClient } from "../dist/shell.js";
import { bareWorkerd } from "../e2e/support/shell/bare-workerd.ts";
import { constraint, grant, issuer, mintGrants } from "../e2e/support/tokens.ts";
import { contestant, printTable, race, round3 } from "./measure.js";

const SECRET = "b".repeat(32);
const CONNECTIONS = 32;
const ROUND_MS = 250;
const STORED = 100_000;

function post(url, body, headers, agent = false) {
  return new Promise((resolve, reject) => {
    request(url, { method: "POST", agent, headers }, (response) => resolve(text(response)))
      .on("error", reject)
      .end(body);
  });
}

let serial = 0;

/** Microseconds for each request, with all connections busy. */
function load(url, key, { padding = "" } = {}) {
  return async function round() {
    // New for each round: workerd closes a connection that has been idle.
    const agent = new Agent({ keepAlive: true });
    // All connections are opened first, since a busy workerd is slow to accept one.
    const { origin } = new URL(url);
    await Promise.all(Array.from({ length: CONNECTIONS }, () => post(origin, "", {}, agent)));
    const start = performance.now();
    let count = 0;
    const connection = async () => {
      while (performance.now() - start < ROUND_MS) {
        const parameters = { path: `/workspace/${serial}`, padding };
        const call = { actuator: "s", operation: "t", parameters, request_id: `${serial++}` };
        const answer = await post(
          url,
          JSON.stringify(call),
          { authorization: `Bearer ${key}` },
          agent,
        );
        if (!answer.includes('"status":"executed"')) throw new Error(answer.slice(0, 500));
        count++;
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, connection));
    agent.destroy();
    return ((performance.now() - start) * 1000) / count;
  };
}

async function startShell(folder) {
  const server = await (await bareWorkerd("bench/shell-worker.js", folder, SECRET))();
  const admin = createShellClient({ url: server.url, key: SECRET });
  const s = {
    type: "http",
    url: "https://echo/",
    binding: "DEFAULT__ECHO",
    operations: { t: { risk: "low" } },
  };
  const limits = { calls_per_second: 100_000, bytes_per_day: 2 ** 40 };
  await admin.request("PUT", "/v1/admin/policy", { trustedIssuers: [issuer.hex], limits });
  await admin.request("PUT", "/v1/admin/catalog", { actuators: { s } });
  const capability = mintGrants(grant([constraint("path_prefix", "/workspace")]));
  const { key } = await admin.request("POST", "/v1/admin/keys", {
    role: "agent",
    name: "a",
    capability,
  });
  return {
    ...server,
    actions: (options) => load(`${server.url}/v1/actions`, key, options),
    agent: createShellClient({ url: server.url, key }),
  };
}

/** One at a time, so this is how long a caller waits. */
async function auditExport({ agent }, padding) {
  const call = { actuator: "s", operation: "t", parameters: { path: "/workspace/a", padding } };
  const { id } = await agent.request("POST", "/v1/actions", { ...call, request_id: `${serial++}` });
  return contestant(
    () => `/v1/actions/${id}/audit-export`,
    (path) => agent.request("GET", path),
    ({ verified }) => verified,
  );
}

/** Copies of a real action and its events, under older ids. */
async function fill({ url, actions }) {
  await actions()();
  const copies = `WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ${STORED})`;
  const id = "printf('act_%032x', n)";
  await post(
    `${url}/bench/default/sql`,
    `${copies} INSERT INTO actions SELECT NULL, ${id}, principal, 'old-' || n, status, NULL, NULL, json,
       actuator, call_bytes FROM copies, (SELECT * FROM actions WHERE seq = 1);
     ${copies} INSERT INTO events SELECT ${id}, seq, json, parameters
       FROM copies, (SELECT * FROM events WHERE action_id = (SELECT id FROM actions WHERE seq = 1))`,
  );
  const [{ count }] = JSON.parse(
    await post(`${url}/bench/default/sql`, "SELECT count(*) AS count FROM actions"),
  );
  if (count < STORED) throw new Error("the database was not filled");
}

export default async function shell() {
  const folder = mkdtempSync(join(tmpdir(), "capgate-"));
  const servers = [];
  try {
    for (const name of ["empty", "full"]) servers.push(await startShell(join(folder, name)));
    const [empty, full] = servers;
    await post(`${empty.url}/bench/yardstick/sql`, "CREATE TABLE rows (body TEXT)");
    await fill(full);
    const times = await race(
      {
        "one insert": load(`${empty.url}/bench/yardstick`, ""),
        "an allowed action": empty.actions(),
        [`with ${STORED.toLocaleString("en")} stored`]: full.actions(),
        "with 10 KB of parameters": empty.actions({ padding: "x".repeat(10_000) }),
        "with 100 KB of parameters": empty.actions({ padding: "x".repeat(100_000) }),
      },
      9,
    );
    const rows = Object.entries(times).map(([name, { median }]) => [
      name,
      round3(1e6 / median),
      `${round3((100 * times["one insert"].median) / median)}%`,
    ]);
    printTable(
      `The shell on workerd, ${CONNECTIONS} connections`,
      ["Work", "Per second", "Of one insert"],
      rows,
    );
    const waits = await race(
      {
        "A small action": await auditExport(full, ""),
        "With 100 KB of parameters": await auditExport(full, "x".repeat(100_000)),
      },
      9,
    );
    printTable(
      "An audit export, with 100,000 actions stored.",
      ["Action", "ms"],
      Object.entries(waits).map(([name, { median }]) => [name, round3(median / 1000)]),
    );
  } finally {
    await Promise.all(servers.map(({ kill }) => kill()));
    rmSync(folder, { recursive: true });
  }
}
