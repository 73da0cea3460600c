// From `import` to the first verdict, in a fresh process.

import { execFileSync } from "node:child_process";
import { canonical, issuer, mint } from "../e2e/support/tokens.ts";
import { callNumber, SCOPE } from "./job.js";
import { printTable, race, round3 } from "./measure.js";
import { BISCUIT_FLAGS, startBiscuit } from "./peers/biscuit.js";

function coldRun(name, flags, token, key) {
  const args = [...flags, `bench/cold/${name}.js`, JSON.stringify([token, key, callNumber(0)])];
  return () =>
    Number(execFileSync(process.execPath, args, { encoding: "utf8" }).trim().split("\n").at(-1));
}

export default async function benchColdStart() {
  const { sample, stop } = await startBiscuit();
  stop();
  const { ours, biscuit } = await race(
    {
      ours: coldRun("capgate", [], canonical(mint({ scope: SCOPE })), issuer.hex),
      biscuit: coldRun("biscuit", BISCUIT_FLAGS, sample.token, sample.key),
    },
    31,
  );
  printTable(
    "From import to first verdict, in a fresh Node process.",
    ["capgate, ms", "Biscuit, ms", "Ratio"],
    [[ours.median, biscuit.median, ours.median / biscuit.median].map(round3)],
  );
}
