// The Lambda extension beside an empty one on `node:http`: under wrk, and from spawn to first poll.

import { startExtension } from "../e2e/support/lambda.ts";
import { issuer, mint } from "../e2e/support/tokens.ts";
import { callNumber, SCOPE } from "./job.js";
import { printTable, race, round3 } from "./measure.js";
import { raceLoads } from "./wrk.js";

const TRUST = { CHIO_TRUSTED_ISSUERS: JSON.stringify([issuer.hex]) };
const BARE = { file: "bench/bare-extension.cjs" };
const SIGNING = { CAPGATE_SIGNING_KEY: issuer.privateKey.export({ type: "pkcs8", format: "pem" }) };

const start = (variables, options) =>
  startExtension({ ...TRUST, ...variables }, { stdout: "ignore", ...options });

async function benchRate() {
  const extensions = [await start({}, BARE), await start(), await start(SIGNING)];
  const [bare, ours, signing] = extensions;
  const capability = mint({ scope: SCOPE });
  const call = callNumber(0);
  const chio = {
    capability,
    tool_server: call.server_id,
    tool_name: call.tool_name,
    arguments: call.arguments,
  };
  const load = (name, { url }, json, expected = "capability_only") => ({
    name,
    url: `${url}/v1/evaluate`,
    headers: {},
    body: JSON.stringify(json),
    expected,
  });
  const rows = await raceLoads([
    load("node:http, reading the body and answering", bare, chio, '"ran"'),
    load("The envelope", ours, { capability, request: call }),
    load("Chio's body", ours, chio),
    load("Chio's body, with signed records", signing, chio),
  ]).finally(() => Promise.all(extensions.map((extension) => extension.stop())));
  printTable("The extension, with a seen token.", ["", "Requests/s", "Share"], rows);
}

async function benchColdStart() {
  const coldStart = (variables, options) => async () => {
    const before = performance.now();
    const extension = await start(variables, options);
    const milliseconds = performance.now() - before;
    await extension.stop();
    return milliseconds;
  };
  const times = await race(
    {
      "An empty extension": coldStart({}, BARE),
      capgate: coldStart(),
      "capgate, with a table": coldStart({ CHIO_RECEIPT_TABLE: "receipts" }),
    },
    41,
  );
  const [empty] = Object.values(times);
  printTable(
    "From spawn to the first poll.",
    ["", "ms", "More than the empty one, ms"],
    Object.entries(times).map(([name, { median }]) => [
      name,
      round3(median),
      round3(median - empty.median),
    ]),
  );
}

export default async function benchExtension() {
  await benchRate();
  await benchColdStart();
}
