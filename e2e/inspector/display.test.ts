import axe from "axe-core";
import { expect, test } from "vitest";
import { fieldsFor, useInspector } from "../support/inspector.ts";
import {
  agent,
  constraint,
  delegate,
  grant,
  link,
  mint,
  mintGrants,
  stranger,
} from "../support/tokens.ts";

const open = useInspector();

test("markup in every field of a token and a call is shown as text", async () => {
  const { check, page, sees, tab, text } = await open();
  const names = [];
  const markup = (name) => {
    names.push(name);
    return `"'><u>${name}</u>\u202e`;
  };
  const tool = { server_id: markup("server"), tool_name: markup("tool") };
  const constraints = [
    constraint("path_prefix", markup("prefix")),
    constraint("custom", [markup("key"), markup("value")]),
    constraint("audience_allowlist", [markup("audience")]),
  ];
  const max_total_cost = { units: 1, currency: markup("currency") };
  const step = (name) => [{ type: "remove_tool", server_id: markup(name), tool_name: "t" }];
  const fields = {
    id: markup("id"),
    scope: {
      grants: [grant(constraints, { ...tool, max_total_cost })],
      resource_grants: [{ uri_pattern: markup("uri"), operations: ["read"] }],
      prompt_grants: [{ prompt_name: markup("prompt"), operations: ["get"] }],
    },
  };
  const call = { Server: tool.server_id, Tool: tool.tool_name };
  // A diagnostic leaves out a key or a path that has a tag in it, so these have an entity.
  const Arguments = { "&ltargument\u202e": { path: "/&ltpath\u202e" } };
  let seen = "";
  async function look(words) {
    await sees(words);
    seen += await text();
    expect(await page.locator("u").count()).toBe(0);
  }

  await check(fieldsFor(mint(fields), { ...call, Arguments }));
  await look("out_of_scope");
  const chain = [
    link(stranger, delegate, { capability_id: markup("parent"), attenuations: step("link") }),
  ];
  const caveats = [{ kind: "restrict_geo", predicate: markup("caveat") }];
  const more = {
    schema: markup("schema"),
    delegation_chain: chain,
    caveats,
    scope_attenuations: step("step"),
  };
  await check({ Token: mint({ ...fields, ...more }) });
  await page.getByText("As JSON", { exact: true }).click();
  await look('"signature"');
  expect(await text(".chain")).toContain("no link");
  await check({ Token: { ...mint(), [markup("unknown")]: 1 } });
  await look("malformed_token");
  await check({ Token: mint(), Agent: markup("agent") });
  await look("subject_mismatch");
  await tab("History");
  await sees("4 kept");
  for (const row of await page.locator(".entry summary").all()) await row.click();
  await look("The argument");

  for (const name of names) expect(seen).toMatch(new RegExp(`<u>${name}<(/|~1)u>`));
  for (const name of ["argument", "path"]) expect(seen).toContain(`&lt${name}\\u202e`);
  expect(seen).not.toContain("\u202e");
});

test("64-bit numbers are shown exactly", async () => {
  const { check, sees } = await open();
  const units = 2n ** 64n - 1n;
  const token = mint({
    expires_at: units,
    scope: { grants: [grant([], { max_total_cost: { units, currency: "USD" } })] },
  });
  const json = JSON.stringify(token, (_, value) => (value === units ? "MAX" : value));
  await check(fieldsFor(token, { Token: json.replaceAll('"MAX"', units) }));
  await sees("max_total_cost", ".unenforced");
  await sees(`${units}`, ".grants");
  await sees(`${units}`, ".validity");
});

test("of many grants the first and the one that matches are drawn, and the rest on request", async () => {
  const { check, page, press, sees } = await open();
  const grants = Array.from({ length: 300 }, (_, n) => grant([], { tool_name: `t${n}` }));
  await check(fieldsFor(mintGrants(...grants), { Tool: "t250" }));
  await sees("s/t250 covers the call", ".grants");
  expect(await page.locator(".grants tbody tr").count()).toBe(101);
  await press("Show all 300 grants");
  expect(await page.locator(".grants tbody tr").count()).toBe(300);
});

test("the keyboard alone reaches a verdict and the other tabs", async () => {
  const { page, sees } = await open();
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
  };
  await keys("Tab", "Tab", "Tab", "Enter");
  await sees("has expired");
  await keys(...Array(7).fill("Tab"), "ControlOrMeta+A");
  await page.keyboard.insertText(JSON.stringify(mint({ subject: agent.hex })));
  await keys("Control+Enter");
  await sees("untrusted_issuer");
  await keys(...Array(9).fill("Shift+Tab"), "ArrowRight");
  await sees("1 kept");
  await keys("End");
  await sees("Trusted signers");
});

test.for([
  ["light", 1280],
  ["dark", 320],
])(
  "in %s at %i px, no state has an axe finding or scrolls sideways",
  async ([colorScheme, width]) => {
    const { check, page, press, sees, tab } = await open({
      colorScheme,
      viewport: { width, height: 800 },
      bypassCSP: true,
    });
    await page.evaluate(axe.source);
    async function audit(words) {
      await sees(words);
      const { violations } = await page.evaluate(
        "axe.run({ preload: false, resultTypes: ['violations'] })",
      );
      expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(width);
    }
    await press("Delegated");
    await audit("Every token covers");
    await press("Wrong path");
    await audit("does not fit");
    const long = mintGrants(grant([constraint("path_prefix", `/${"long".repeat(80)}`)]));
    await check(fieldsFor(long, { Arguments: { path: "/etc" }, Parent: "" }));
    await audit("The argument");
    await check({ Arguments: "{" });
    await audit("Nothing was checked");
    await tab("History");
    await page.locator(".entry summary").click();
    await audit("Hint");
    await tab("Playground");
    await press("Issue");
    await audit("Try a call");
    await tab("Receipts");
    await press("Use an example");
    await audit("Genuine");
  },
);
