import { readFile } from "node:fs/promises";
import { createKernel } from "capgate";
import { expect, test } from "vitest";
import { useInspector } from "../support/inspector.ts";
import { constraint, grant } from "../support/tokens.ts";

const open = useInspector();

test("a parent and its child can both be saved, even after a refusal", async () => {
  const { field, page, press, sees, tab } = await open();
  await tab("Playground");
  await press("Issue");
  await press("Delegate");
  await sees("delegates", "#issued");
  await field("Narrower grants, for another agent").fill(JSON.stringify({ grants: [grant()] }));
  await press("Delegate");
  await sees("Not delegated");
  await field("Scope").fill("{");
  await press("Issue");
  await sees("Not issued");

  const saved = [];
  for (const button of await page.getByRole("button", { name: "Save as a file" }).all()) {
    const [file] = await Promise.all([page.waitForEvent("download"), button.click()]);
    saved.push(JSON.parse(await readFile(await file.path(), "utf8")));
  }
  expect(saved).toHaveLength(2);
  const [parent, child] = saved;
  const verdict = await createKernel({ trustedIssuers: [parent.issuer] }).check(child, {
    server_id: "fs",
    tool_name: "read_file",
    arguments: { path: "/workspace/docs/a" },
  });
  expect(verdict.code).toBe("capability_only");
});

const within = (...pairs) => grant(pairs.map((pair) => constraint(...pair)));

test.for([
  ["a domain glob", within(["domain_glob", "*.example.com"])],
  ["two globs", within(["domain_glob", "*.example.com"], ["domain_glob", "*.eu.example.com"])],
  ["a prefix before a wider one", within(["path_prefix", "/w/docs"], ["path_prefix", "/w"])],
  ["a Windows prefix", within(["path_prefix", "C:\\work"])],
  ["a prefix and a length", within(["path_prefix", "/w"], ["max_length", 4])],
  ["a prefix and a domain", within(["path_prefix", "/w"], ["domain_exact", "example.com"])],
  [
    "a key and two lists",
    within(
      ["custom", ["mode", "read"]],
      ["audience_allowlist", ["ann", "bob"]],
      ["audience_allowlist", ["bob"]],
      ["memory_store_allowlist", ["notes"]],
    ),
  ],
  [
    "a second grant, when the first needs an authority",
    within(["require_dual_approval", true]),
    grant([], { tool_name: "*" }),
  ],
])("the offered call fits %s", async ([, ...grants]) => {
  const { field, press, sees, tab } = await open();
  await tab("Playground");
  await field("Scope").fill(JSON.stringify({ grants }));
  await press("Issue");
  await press("Try a call with it");
  await sees("covers s/", "#verdict");
});
