// The shell under abuse, on bare workerd with a heap of 128 MB.

import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createShellClient } from "../dist/shell.js";
import { startOnSmallHeap } from "../e2e/shell/small-heap.ts";
import { grant, issuer, mintGrants } from "../e2e/support/tokens.ts";
import { printTable, round3 } from "./measure.js";

const SECRET = "b".repeat(32);
const FLOOD_CONNECTIONS = 32;

let serial = 0;

/** It answers on /live, and never on any other path. */
async function startTool() {
  const calls = [];
  const server = createServer((incoming, response) => {
    calls.push(incoming.headers["idempotency-key"]);
    incoming.resume().on("end", () => incoming.url === "/live" && response.end("{}"));
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { calls, close, url: `http://127.0.0.1:${server.address().port}` };
}

async function withShell(work) {
  const [shell, tool] = await Promise.all([startOnSmallHeap(SECRET), startTool()]);
  // A busy workerd is slow to accept a connection, so a flood must not take those that are timed.
  const [timed, others] = [0, 1].map(() => new Agent({ keepAlive: true, timeout: 2000 }));
  try {
    const admin = createShellClient({ url: shell.url, key: SECRET });
    const operations = { t: { risk: "low" }, refund: { risk: "high" } };
    const at = (path) => ({ type: "http", url: `${tool.url}/${path}`, operations });
    await admin.request("PUT", "/v1/admin/policy", {
      trustedIssuers: [issuer.hex],
      review_routes: { default: { approvers: ["alice"] } },
    });
    const actuators = { live: at("live"), dead: at("dead") };
    await admin.request("PUT", "/v1/admin/catalog", { actuators });
    const capability = mintGrants(grant([], { server_id: "*", tool_name: "*" }));
    const keyOf = async (body) => (await admin.request("POST", "/v1/admin/keys", body)).key;
    const keys = {
      honest: await keyOf({ role: "agent", name: "honest", capability }),
      flood: await keyOf({ role: "agent", name: "flood", capability }),
      alice: await keyOf({ role: "approver", name: "alice" }),
    };
    const askOn = (agent, as, path, ...parts) =>
      new Promise((resolve, reject) => {
        const length = parts.reduce((sum, part) => sum + part.length, 0);
        const headers = { authorization: `Bearer ${keys[as]}`, "content-length": length };
        const options = { method: length > 0 ? "POST" : "GET", agent, headers };
        const sending = request(`${shell.url}/v1/actions${path}`, options, (response) =>
          text(response).then((body) => resolve({ status: response.statusCode, body }), reject),
        ).on("error", reject);
        for (const part of parts) sending.write(part);
        sending.end();
      });
    const ask = (as, path) => askOn(timed, as, path);
    const call = (as, actuator, operation = "t", parameters = "{}") => {
      const agent = as === "honest" && actuator === "live" ? timed : others;
      const start = `{"actuator":"${actuator}","operation":"${operation}","request_id":"request-number-${serial++}"`;
      return askOn(agent, as, "", `${start},"parameters":`, parameters, "}");
    };
    return await work({ ask, call, tool });
  } finally {
    for (const agent of [timed, others]) agent.destroy();
    tool.close();
    await shell.stop();
  }
}

/** The median and longest milliseconds of requests that are made one at a time, for as long as `during` lasts. */
async function timeWaits(send, during) {
  let isOver = false;
  const stop = () => {
    isOver = true;
  };
  during.then(stop, stop);
  const waits = [];
  while (!isOver) {
    const start = performance.now();
    const { status, body } = await send();
    if (status !== 200) throw new Error(body.slice(0, 500));
    waits.push(performance.now() - start);
    await sleep(10);
  }
  await during;
  waits.sort((a, b) => a - b);
  return { median: waits[waits.length >> 1], longest: waits.at(-1) };
}

/** Counts the answers by status. @param connections Each waits for one answer at a time. */
async function flood(count, connections, send, pause = 0) {
  const statuses = {};
  let left = count;
  const connection = async (_, index) => {
    await sleep((pause * index) / connections);
    while (left-- > 0) {
      const { status } = await send();
      statuses[status] = (statuses[status] ?? 0) + 1;
      if (pause > 0) await sleep(pause);
    }
  };
  await Promise.all(Array.from({ length: connections }, connection));
  return statuses;
}

const counted = (statuses) =>
  Object.entries(statuses)
    .map(([status, count]) => `${count} × ${status}`)
    .join(", ");

async function row(name, send, usual, during) {
  const { median, longest } = await timeWaits(send, during);
  const answers = counted((await during) ?? {});
  return [name, ...[usual, median, median / usual, longest].map(round3), answers];
}

async function warmWait(send) {
  await flood(500, 4, send);
  return (await timeWaits(send, sleep(2000))).median;
}

async function deadTool({ call }) {
  const live = () => call("honest", "live");
  const dead = () => call("honest", "dead");
  const usual = await warmWait(live);
  // The calls that fill the queue each wait five seconds for their 202.
  const paced = flood(5000, 300, dead, 600);
  const rows = [await row("5,000 calls go to a dead tool, 500 a second", live, usual, paced)];
  rows.push(await row("Afterwards, with its queue full", live, usual, sleep(2000)));
  const unpaced = flood(5000, FLOOD_CONNECTIONS, dead);
  return [...rows, await row("5,000 more, without a pause", live, usual, unpaced)];
}

async function floodingAgent({ call, ask }) {
  const live = () => call("honest", "live");
  const list = () => ask("alice", "?status=pending_approval");
  await flood(50, 4, () => call("honest", "live", "refund"));
  const usual = [await warmWait(live), await warmWait(list)];
  const operations = ["t", "refund", "unlisted"];
  const send = () => call("flood", "live", operations[serial % 3]);
  const during = flood(5000, FLOOD_CONNECTIONS, send);
  return await Promise.all([
    row("Another agent floods the same tool", live, usual[0], during),
    row("The approvers' list, in that flood", list, usual[1], during),
  ]);
}

/** Every call that was accepted must be found executed, and must have reached the tool once. */
const largeCalls =
  (name, count, parameters) =>
  async ({ call, ask, tool }) => {
    const ids = [];
    const start = performance.now();
    const statuses = await flood(count, count, async () => {
      const answer = await call("flood", "live", "t", parameters);
      if (answer.status < 300) ids.push(JSON.parse(answer.body).id);
      return answer;
    });
    const seconds = (performance.now() - start) / 1000;
    for (const id of ids) {
      const head = async () => (await ask("flood", `/${id}`)).body.slice(0, 200);
      for (let seen = await head(); !seen.includes('"executed"'); seen = await head()) {
        if (!seen.includes('"execution_pending"')) throw new Error(seen);
        await sleep(200);
      }
    }
    if (tool.calls.toSorted().join() !== ids.toSorted().join())
      throw new Error("the tool's calls are not the accepted ones");
    return [name, counted(statuses), ids.length, round3(seconds)];
  };

export async function waits() {
  printTable(
    "How long a request waits, on workerd with a heap of 128 MB",
    ["While", "Usual ms", "Now ms", "Ratio", "Longest ms", "The flood's answers"],
    [...(await withShell(deadTool)), ...(await withShell(floodingAgent))],
  );
}

export async function memory() {
  const megabyteOf = (item) =>
    Buffer.from(`[${Array(Math.floor(1e6 / (item.length + 1))).fill(item)}]`);
  const rows = [];
  for (const [name, parameters] of [
    ["Text", Buffer.from(JSON.stringify({ text: "word ".repeat(200_000) }))],
    ["Small objects", megabyteOf('{"a":1}')],
    ["Empty objects", megabyteOf("{}")],
  ])
    rows.push(await withShell(largeCalls(name, 1000, parameters)));
  printTable("1,000 calls of 1 MB at once", ["Made of", "Answers", "Ran once", "Seconds"], rows);
}

export default async function shellLimits() {
  await waits();
  await memory();
}
