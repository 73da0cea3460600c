// Runs the manual's examples.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { blocksOf, runExample } from "./support/examples.js";
import { agent, canonical, constraint, grant, issuer, mintGrants } from "./support/tokens.js";

/** What the examples take as given. */
const GIVEN = {
  issuerKey: issuer.hex,
  agentKey: agent.hex,
  token: canonical(
    mintGrants(
      grant([constraint("path_prefix", "/workspace")], { server_id: "fs", tool_name: "read_file" }),
    ),
  ),
};

const PAGES = [
  "README.md",
  ...["kernel", "issuing", "explaining", "receipts", "chio-binding", "core"].map(
    (name) => `docs/${name}.md`,
  ),
];

test.each(PAGES)("the examples in %s run, and give what they say", (page) => {
  const examples = blocksOf(page, "js");
  expect(examples.length).toBeGreaterThan(0);
  for (const example of examples) runExample(example, GIVEN);
});

test("the command line's examples run", ({ onTestFinished }) => {
  const cwd = mkdtempSync(join(tmpdir(), "capgate-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, "bin"));
  symlinkSync(resolve("dist/cli.js"), join(cwd, "bin/capgate"));
  const env = { PATH: join(cwd, "bin") + delimiter + process.env.PATH };
  const printed = execFileSync("sh", ["-ec", blocksOf("docs/cli.md", "sh").join("")], {
    cwd,
    env,
    encoding: "utf8",
  });
  expect(printed).toMatch(/deny \(out_of_scope\).*pending_approval +1/s);
});
