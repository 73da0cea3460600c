// Run with --expose-gc: prints by how many MiB a flood of bad requests has grown the heap.

import { createGate } from "capgate/worker";
import { canonical, issuer, keyNamed, link, mint } from "../support/tokens.ts";

const gate = createGate({ trustedIssuers: [issuer.hex], log: false });
const padding = "p".repeat(200_000);
const request = { server_id: "s", tool_name: "t", arguments: {} };

const FLOODS = {
  "malformed bodies": [
    (count) => `{"padding":"${padding}","${`${count}`.padStart(20, "k")}${count.toString(36)}" !`,
    "invalid_json",
  ],
  "forged tokens": [
    (count) => {
      const delegation_chain = [link(keyNamed(`delegator ${count}`), issuer)];
      return canonical({ request, capability: { ...mint({ delegation_chain }), id: padding } });
    },
    "invalid_signature",
  ],
};
const [bodyOf, expected] = FLOODS[process.argv[2]];

async function heapAfter(from, to) {
  for (let count = from; count < to; count++) {
    const init = { method: "POST", body: bodyOf(count) };
    const { error, code } = await (
      await gate.fetch(new Request("http://g/v1/evaluate", init))
    ).json();
    if ((error ?? code) !== expected) throw new Error(`got ${error ?? code}`);
  }
  for (let round = 0; round < 3; round++) await gc({ type: "major", execution: "async" });
  return process.memoryUsage().heapUsed / 2 ** 20;
}

const before = await heapAfter(0, 10);
console.log((await heapAfter(10, 1010)) - before);
