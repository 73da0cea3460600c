// Each value in the tables of the page on rules gets the answer of its column.

import { readFileSync } from "node:fs";
import { createKernel, issue } from "capgate";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { KEYWORDS } from "#core";
import { blocksOf } from "../support/examples.ts";
import { agent, call, issuer } from "../support/tokens.ts";

const PAGE = "docs/reference/rules.md";
const page = readFileSync(PAGE, "utf8");
const kernel = createKernel({ trustedIssuers: [issuer.hex] });
const key = issuer.privateKey.export({ type: "pkcs8", format: "pem" });
const tokenFor = (policy) => issue({ key, subject: agent.hex, policy });

const spansIn = (cell) => [...cell.matchAll(/`(.+?)`/g)].map(([, span]) => span);
const rows = page
  .split("\n\n")
  .filter((block) => block.startsWith("| Rule | Passes | Fails |"))
  .flatMap((table) => table.split("\n").slice(2))
  .map((row) => row.split("|").slice(1, 4).map(spansIn));

test.each(rows)("the rule %s", async ([rule], passes, fails) => {
  const entry = { tools: "t", arguments: { x: parse(rule) } };
  const token = await tokenFor({ servers: { s: [entry] } });
  const codeOf = async (value) => (await kernel.check(token, call({ x: JSON.parse(value) }))).code;
  expect(passes.length).toBeGreaterThan(0);
  for (const value of passes) expect(await codeOf(value), value).toBe("capability_only");
  for (const value of fails) expect(await codeOf(value), value).toBe("out_of_scope");
});

test("the tables show every keyword", () => {
  const shown = rows.map(([[rule]]) => rule).join(" ");
  expect(KEYWORDS.filter((keyword) => !shown.includes(` ${keyword}: `))).toEqual([]);
});

test("the first example is denied in the words that the page gives", async () => {
  const token = await tokenFor(parse(blocksOf(PAGE, "yaml")[0]));
  const args = { path: "/etc/hosts", content: "" };
  const { reason } = await kernel.check(
    token,
    call(args, { server_id: "fs", tool_name: "write_file" }),
  );
  expect(reason.endsWith(/reason ends in `(.+?)`/.exec(page)[1])).toBe(true);
});
