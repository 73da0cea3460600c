// `kernel.check` in Chromium and workerd. Both coarsen their clocks, so batches are timed from
// outside, less the time of an empty one.

import { bundleWhole } from "../build/bundles.ts";
import { callModule, launchChromium, openEmptyPage, serveFiles } from "../e2e/support/browser.ts";
import { canonical, issuer, mint } from "../e2e/support/tokens.ts";
import { postEvaluate, startWorker } from "../e2e/support/worker.ts";
import { callNumber, SCOPE } from "./job.js";
import { printTable, race, round3 } from "./measure.js";

const BATCH = 900;

async function rowFor(name, step) {
  const tokens = Array.from({ length: BATCH }, (_, serial) => {
    const token = mint({ id: `token-${serial}`, scope: SCOPE });
    return {
      text: canonical(token),
      signature: token.signature,
      message: canonical({ ...token, signature: undefined }),
    };
  });
  await step({ issuer: issuer.hex, tokens, call: callNumber(0) });
  const batch = (run) => async () => {
    const start = performance.now();
    if ((await step({ run })) !== true) throw new Error("a run did not pass");
    return ((performance.now() - start) * 1000) / BATCH;
  };
  const times = await race(
    Object.fromEntries(["empty", "bare", "first", "seen"].map((run) => [run, batch(run)])),
    31,
  );
  const [bare, first, seen] = ["bare", "first", "seen"].map(
    (run) => times[run].median - times.empty.median,
  );
  return [name, ...[bare, first, first / bare, seen].map(round3)];
}

export default async function benchRuntimes() {
  const site = await serveFiles({ "/bench.js": await bundleWhole("bench/first-sight.js") });
  const browser = await launchChromium();
  const page = await openEmptyPage(browser, site.origin);
  const rows = [await rowFor("Chromium", (input) => callModule(page, "/bench.js", input))];
  await browser.close();
  site.close();

  const worker = await startWorker({}, "bench/first-sight-worker.js");
  rows.push(
    await rowFor("workerd", async (input) => (await postEvaluate(worker.url, input)).json()),
  );
  await worker.stop();
  printTable(
    "kernel.check on WebCrypto, in µs.",
    ["Runtime", "Bare verify", "First-seen token", "Ratio", "Seen token"],
    rows,
  );
}
