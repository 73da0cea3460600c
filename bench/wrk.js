import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { median } from "./measure.js";

const WARM_UP_ROUNDS = 15;
const ROUNDS = 41;
/** Short, so that the machine drifts little between a load and the one that it is compared with. */
const ROUND_MS = 180;

export async function inScratchFolder(work) {
  const folder = mkdtempSync(`${tmpdir()}/capgate-bench-`);
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Waits for the server, and makes sure that nobody wins by failing early. */
export async function firstAnswer({ url, method = "POST", headers, body, expected }) {
  for (let tries = 0; tries < 100; tries++) {
    const response = await fetch(url, { method, headers, body }).catch(() => setTimeout(50));
    if ((await response?.text())?.includes(expected)) return response;
  }
  throw new Error(`${url} does not answer with ${expected}`);
}

/** An MCP session may not use an id twice, so each round counts on from a start of its own. */
const numbering = () => `
local id = ${Date.now()}000
local before, after = wrk.body:match('^(.-"id":)%d+(.*)$')
function request()
  id = id + 1
  return wrk.format(nil, nil, nil, before .. string.format("%.0f", id) .. after)
end`;

async function rateOf(load, folder) {
  const { url, method = "POST", headers, body, connections = 32, numbersIds } = load;
  const script = `${folder}/request.lua`;
  writeFileSync(
    script,
    `wrk.method = "${method}"\nwrk.body = ${body ? `[==[${body}]==]` : "nil"}\n${numbersIds ? numbering() : ""}`,
  );
  const flags = Object.entries(headers).flatMap(([name, value]) => ["-H", `${name}: ${value}`]);
  const run = promisify(execFile)("wrk", [
    "-t1",
    `-c${connections}`,
    "-d1s",
    "-s",
    script,
    ...flags,
    url,
  ]);
  // Its shortest run is a second, but it also reports when it is interrupted.
  await setTimeout(ROUND_MS);
  run.child.kill("SIGINT");
  const { stdout } = await run;
  if (numbersIds && stdout.includes("Non-2xx")) throw new Error(`${url} refused some calls`);
  return Number(/Requests\/sec:\s+([\d.]+)/.exec(stdout)[1]);
}

/** A table row for each load: its median requests per second, and its share of the first load's. */
export function raceLoads(loads, rounds = ROUNDS) {
  return inScratchFolder(async (folder) => {
    const rates = loads.map(() => []);
    for (const load of loads) await firstAnswer(load);
    for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
      // Forwards and backwards in turn, since a load pays for some of the one before it.
      for (const turn of loads.keys()) {
        const index = round % 2 ? turn : loads.length - 1 - turn;
        const rate = await rateOf(loads[index], folder);
        if (round >= 0) rates[index].push(rate);
      }
    }
    return loads.map(({ name }, index) => [
      name,
      Math.round(median(rates[index])),
      `${Math.round(100 * median(rates[index].map((rate, round) => rate / rates[0][round])))}%`,
    ]);
  });
}
