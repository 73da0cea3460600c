// What a page waits for, in Chromium: a screen of synchronous checks, and a full history.

import { createKernel } from "../dist/node.js";
import { callModule, launchChromium, openEmptyPage, serveFiles } from "../e2e/support/browser.ts";
import { call, constraint, grant, issuer, mintGrants } from "../e2e/support/tokens.ts";
import { median, printTable, round3 } from "./measure.js";

const IN_PAGE = `import { createKernel, openHistory } from "./browser.js";
export default async ({ key, token }) => {
  const times = {};
  async function time(name, rounds, run) {
    times[name] = [];
    while (times[name].length < rounds) {
      const start = performance.now();
      if (!(await run())) throw new Error(name + " gave a wrong answer");
      times[name].push(performance.now() - start);
    }
  }
  const kernel = createKernel({ trustedIssuers: [key] });
  const calls = Array.from({ length: 1000 }, (_, n) => (
    { server_id: "s", tool_name: "t", arguments: { path: (n % 2 ? "/workspace/" : "/etc/") + n } }));
  const capability = await kernel.load(token);
  const screen = () => calls.filter((call) => capability.check(call).verdict === "deny").length === 500;
  await time("1,000 synchronous checks, first time", 1, screen);
  await time("1,000 synchronous checks", 15, screen);

  const diagnostic = await kernel.explain(token, calls[0]);
  const history = await openHistory();
  await time("Add 10,000 entries at once", 1, async () =>
    (await Promise.all(Array.from({ length: 10000 }, () => history.add(diagnostic)))).every(Boolean));
  const gives = (count, query) => async () => (await history.list(query)).entries.length === count;
  await time("Add one to a full history", 15, () => history.add(diagnostic));
  await time("List the newest 50", 15, gives(50, {}));
  await time("List the oldest 50", 15, gives(50, { before: 66 }));
  await time("Filter all 10,000", 5, gives(0, { text: "nothing" }));
  await time("Export all 10,000", 3, () => history.export());
  return times;
};`;

export default async function run() {
  const [browser, site] = await Promise.all([
    launchChromium(),
    serveFiles({ "/bench.js": IN_PAGE }),
  ]);
  try {
    const token = mintGrants(grant([constraint("path_prefix", "/workspace")]));
    const page = await openEmptyPage(browser, site.origin);
    const times = await callModule(page, "/bench.js", { key: issuer.hex, token });
    const rows = Object.entries(times).map(([name, all]) => [name, round3(median(all))]);

    await page.goto(`${site.origin}/inspector/`);
    await page.waitForSelector(".banner");
    const opening = await page.evaluate(`new Promise((resolve) => {
      const start = performance.now();
      new MutationObserver(() => resolve(performance.now() - start))
        .observe(document.getElementById("entries"), { childList: true });
      document.getElementById("history-tab").click();
    })`);
    rows.push(["Open the inspector's History tab", round3(opening)]);
    const content = "word ".repeat(1_400_000);
    const diagnostic = await createKernel({ trustedIssuers: [issuer.hex] }).explain(
      token,
      call({ path: "/workspace/a", content }),
      { includeInputs: true },
    );
    await page.click("#inspect-tab");
    await page.setInputFiles("#file", {
      name: "large.json",
      mimeType: "application/json",
      buffer: Buffer.from(JSON.stringify(diagnostic)),
    });
    const start = performance.now();
    await page.getByText("Replayed: the same verdict").waitFor();
    rows.push(["Replay 7 MB of arguments there", round3(performance.now() - start)]);
    printTable("In Chromium", ["Job", "Median, ms"], rows);
  } finally {
    await browser.close();
    site.close();
  }
}
