// The runtimes that conformance/signatures.test.ts leaves out.

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bundleWhole } from "../../build/bundles.ts";
import { SETS } from "../conformance/signature-sets.ts";
import { callModule } from "../support/browser.ts";
import { BROWSERS, usePage } from "./browsers.ts";
import { callInQuickJs } from "./quickjs.ts";
import { scratchFolder } from "./scratch.ts";
import { SERVERS } from "./servers.ts";

const cases = Object.values(SETS).flat();
const forPages = await bundleWhole("e2e/conformance/verify-all.ts");
const forServers = await bundleWhole("e2e/portability/guests/signatures.ts", { platform: "node" });

const named = (answers) => answers.map((answer, at) => `${at} ${cases[at].name}: ${answer}`);
const expectStrict = (answers, backend) =>
  expect.soft(named(answers), backend).toEqual(named(cases.map(({ valid }) => valid)));

test.each(SERVERS)("%s gives every answer on each backend", async (_, call) => {
  const folder = scratchFolder({ "signatures.mjs": forServers });
  const answers = await call(join(folder, "signatures.mjs"), cases);
  for (const backend of ["nodeCrypto", "webCrypto", "noble"])
    expectStrict(answers[backend], backend);
});

describe.each(BROWSERS)("%s", (_, open) => {
  const page = usePage(open, { "/verify-all.js": forPages });
  test("gives every answer on each backend", async () => {
    const answers = await callModule(page(), "/verify-all.js", cases);
    for (const backend of ["webCrypto", "noble"]) expectStrict(answers[backend], backend);
  });
});

test("the core in QuickJS gives every answer on its host's crypto", async () => {
  expectStrict(await callInQuickJs("signatures", cases));
});
