import { expect, test } from "vitest";
import { fieldsFor, useInspector, userOf } from "../support/inspector.ts";
import { mint } from "../support/tokens.ts";

const open = useInspector();
const token = mint();

/** Adds entries for the tools `tool0` and up to the page's own history. */
const seed = (count) => `import("/browser.js").then(async ({ createKernel, openHistory }) => {
  const history = await openHistory();
  const base = await createKernel({ trustedIssuers: [] }).explain(${JSON.stringify(token)}, { server_id: "s", tool_name: "t", arguments: {} });
  const added = await Promise.all(Array.from({ length: ${count} }, (_, n) =>
    history.add({ ...base, call: { server_id: "s", tool_name: "tool" + n } })));
  return added.every(Boolean);
})`;

test("history survives a reload, follows another tab, filters, exports and clears", async () => {
  const { check, download, field, page, press, sees, tab, text } = await open();
  await page.getByLabel("Include the inputs").check();
  await check(fieldsFor(token));
  await check({ Tool: "other" });
  await tab("History");
  await sees("2 kept");
  await page.reload();
  await sees("2 kept");

  const second = userOf(await page.context().newPage());
  await second.page.goto(page.url().split("#")[0]);
  await second.check(fieldsFor(token, { Tool: "third" }));
  await sees("s/third");
  expect(await page.locator(".entry code").allInnerTexts()).toEqual(["s/third", "s/other", "s/t"]);

  await field("Outcome").selectOption("Denied");
  await field("Filter").fill("OTHER");
  await expect.poll(() => page.locator(".entry").count()).toBe(1);
  await page.locator(".entry summary").click();
  await sees("Hint", ".entry");
  const exported = await download("Export");
  expect(JSON.parse(exported.text).entries).toMatchObject([
    { diagnostic: { call: { tool_name: "other" } } },
  ]);
  expect(exported.text).not.toContain(token.signature);

  await press("Clear");
  expect(await text()).toContain("3 kept");
  page.once("dialog", (dialog) => dialog.accept());
  await press("Clear");
  await sees("Nothing yet");
});

test("of 10,000 entries one page is read and drawn, and a filter reaches the oldest", async () => {
  const { field, page, press, sees, tab } = await open();
  expect(await page.evaluate(seed(10_005))).toBe(true);
  await page.evaluate(`window.rowsRead = 0;
    const { getAll } = IDBObjectStore.prototype;
    IDBObjectStore.prototype.getAll = function (...given) {
      const request = getAll.apply(this, given);
      request.addEventListener("success", () => { rowsRead += request.result.length; });
      return request;
    };
    undefined`);
  await tab("History");
  await sees("10,000 kept");
  expect(await page.locator(".entry").count()).toBe(50);
  expect(await page.evaluate("rowsRead")).toBe(51);
  // Two clicks before the page is drawn turn it once.
  await page.evaluate("older.click(); older.click()");
  await sees("s/tool9954");
  await press("Newer");
  await sees("s/tool10004");
  await field("Filter").fill("tool5");
  await sees("s/tool5999");
  await field("Filter").fill("tool50");
  await sees("s/tool5099");
  await press("Older");
  await sees("s/tool5049");
  await press("Older");
  await sees("s/tool50\n");
});

test("when the browser has no room, checks go on and the page says so", async () => {
  const { check, press, sees, text } = await open({
    async before(page, { origin }) {
      const devtools = await page.context().newCDPSession(page);
      await devtools.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 1 });
    },
  });
  await check(fieldsFor(token, { Tool: "other" }));
  await sees("out_of_scope");
  await sees("This check was not saved to the history. QuotaExceededError");
  await press("Dismiss");
  expect(await text()).not.toContain("not saved");
});
