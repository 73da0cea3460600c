import { expect, test } from "vitest";
import { fieldsFor, useInspector } from "../support/inspector.ts";
import { delegable, grant, issuer, mintHeld, mintOwn, NOW } from "../support/tokens.ts";

const open = useInspector();
const under = (folder) => ({ arguments: { path: { under: folder } } });
const root = mintOwn([delegable([], under("/other")), delegable([], under("/w"))]);
const child = mintHeld(root, [grant([], under("/w/docs"))], { expires_at: NOW + 3600 });
const fieldsOf = (token, path) =>
  fieldsFor(token, { "Trusted issuers": issuer.hex, Arguments: { path } });

test("a grant's rules, its tools, ask and a denied tool are shown as text", async () => {
  const { fill, page, sees } = await open();
  const rules = {
    "*": {},
    "<b>": [5, "5"],
    to: { each: { email: ["*@a.test", "b@b.test"] }, optional: true },
    mode: { any_of: [{ members: { n: { max: 3 } } }, true] },
  };
  const token = mintOwn([
    grant([], { tool_name: ["t", "u"], arguments: rules, ask: true }),
    grant([], { tool_name: "v", operations: [] }),
    grant([], { tool_name: "w", arguments: {} }),
    grant([], { tool_name: "*" }),
  ]);
  await fill(fieldsFor(token, { Arguments: { "<b>": 5, mode: { n: 4 } } }));
  await sees("mode.n must be a number of at least 0 and at most 3", ".banner");
  const rows = await page.locator(".grants tbody tr").allInnerTexts();
  expect(rows.map((row) => row.replace(/\s+/g, " ").trim())).toEqual([
    [
      '0 s/t s/u does not fit invoke any other anything "<b>" 5 or "5"',
      'to each (email "*@a.test" or "b@b.test"); optional',
      "mode any_of (members {n (max 3)}) or (true)",
      "mode.n must be a number of at least 0 and at most 3 (max) ask a person approves each call",
    ].join(" "),
    "1 s/v denied every call is refused",
    "2 s/w invoke no arguments",
    "3 s/* invoke any arguments",
  ]);
  expect(await page.locator(".grants .term mark").allInnerTexts()).toEqual(["mode", "max"]);
});

test("a deny is marked on the token of the chain that denies", async () => {
  const { fill, page, sees, text } = await open();
  const pills = () =>
    page
      .locator(".chained")
      .evaluateAll((all) =>
        all.map((each) => [...each.querySelectorAll(".pill")].map((pill) => pill.textContent)),
      );
  await fill(fieldsOf(child, "/w/docs/a"));
  await sees("Every token covers s/t: grant 1 of the root, grant 0 of child 1");
  expect(await pills()).toEqual([["does not fit", "covers the call"], ["covers the call"]]);

  await fill(fieldsOf(child, "/w/a"));
  await sees("path must be under /w/docs", ".banner");
  expect(await text(".failure")).toContain("Grant 0 of child 1");
  expect(await text(".failure")).not.toContain("of the root");
  expect(await page.locator(".grants p > mark").allInnerTexts()).toEqual([
    "path must be under /w/docs",
  ]);

  await fill(fieldsOf(child, "/etc"));
  await sees("Grant 1 of the root", ".failure");
  expect(await pills()).toEqual([["does not fit", "does not fit"], []]);
});

test("each token of a chain has its own dates and signature, and only the root's issuer is offered", async () => {
  const { fill, page, press, sees, value } = await open();
  const tokens = () => page.locator(".chained").allInnerTexts();
  const having = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
  await fill({ ...fieldsOf(child, "/w/docs/a"), "Trusted issuers": "" });
  await press("Trust this issuer here");
  await sees("capability_only");
  expect(await value("Trusted issuers")).toBe(issuer.hex);
  await expect
    .poll(tokens)
    .toEqual(having(/Made by.*Expires in 24 hours/s, /Made by.*Expires in \d+ minutes/s));

  await fill({ Token: mintHeld({ ...root, expires_at: root.expires_at + 1 }) });
  await sees("invalid_signature");
  await expect.poll(tokens).toEqual(having(/Does not verify/, /Made by/));
});

const RULES = {
  owner: ["acme", "other"],
  amount: { min: 5, max: 10 },
  debt: { max: -1 },
  branch: { like: "fix/*", not_like: "main" },
  name: { max_length: 2 },
  file: { under: "/w", except: "*.txt" },
  source: { under: "/w", like: "**.md" },
  windows: { under: "C:\\work" },
  url: { url: ["https://*.example.com/v1", "http://localhost:*"] },
  site: { url: "https://*" },
  host: { host: "192.0.2.0/24" },
  to: { email: "*@*.example.com" },
  run: { command: "npm run test:* ..." },
  edits: { each: { members: { path: { under: "." }, text: {} } }, max_items: 3 },
  env: { keys: { like: "APP_*" } },
  either: { any_of: [{ max: 1 }, "x"] },
  unset: { max: 1, optional: true },
};

test("the offered call passes every kind of rule, and a whole chain", async () => {
  const { field, press, sees, tab, value } = await open();
  await tab("Playground");
  const s = [
    { tools: "gone", deny: true },
    { tools: ["t", "u"], arguments: RULES },
  ];
  await field("Scope").fill(JSON.stringify({ servers: { s }, delegable: true }));
  await press("Issue");
  await press("Try a call with it");
  await sees("Grant 1 covers s/t", "#verdict");

  await tab("Playground");
  const narrower = { owner: "other", amount: { max: 7 }, file: { under: "/w/docs" }, "*": {} };
  const policy = { servers: { s: [{ tools: "*", arguments: narrower }] } };
  await field("Narrower grants, for another agent").fill(JSON.stringify(policy));
  await press("Delegate");
  await sees("What the child says");
  await press("Try a call with it");
  await sees("Every token covers s/t", "#verdict");
  expect(JSON.parse(await value("Arguments"))).toMatchObject({ owner: "other", amount: 7 });
});
