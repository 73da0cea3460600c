// What version 0.1.0 left in browsers and in files.

import { expect, test } from "vitest";
import { useInspector } from "../support/inspector.ts";
import { SAVED } from "../support/saved.ts";

const open = useInspector();
const stored = SAVED.history_rows.map(({ json }) => JSON.parse(json));

async function storeRows(page, { origin }) {
  await page.route("**/inspector/inspector.js", (route) => route.fulfill({ body: "" }), {
    times: 1,
  });
  await page.goto(`${origin}/inspector/`);
  await page.evaluate(async (rows) => {
    const request = indexedDB.open("capgate-history", 1);
    request.onupgradeneeded = () => {
      const store = request.result.createObjectStore("entries", {
        keyPath: "id",
        autoIncrement: true,
      });
      store.createIndex("offset", "offset");
      for (const row of rows) store.add(row);
    };
    await new Promise((resolve) => request.addEventListener("success", resolve));
    request.result.close();
  }, SAVED.history_rows);
}

test("its history opens whole, but for the secrets that it took for paths", async () => {
  const { download, field, page, press, sees, tab, text } = await open({ before: storeRows });
  await press("Check");
  await tab("History");
  await sees(`${stored.length + 1} kept`);
  for (const row of await page.locator(".entry summary").all()) await row.click();
  await expect.poll(() => page.locator(".entry .verdict").count()).toBe(stored.length + 1);
  expect(await text()).not.toContain("hunter2");

  const { entries } = JSON.parse((await download("Export")).text);
  const reads = [
    ...[undefined, "/etc/passwd", "/home/Ann Lee/notes.txt", "evil.test"],
    ...[undefined, undefined, "https://a.test", "https://hooks.test", undefined],
  ];
  expect(entries.slice(1).map(({ diagnostic }) => diagnostic)).toEqual(
    stored
      .map((each, index) => ({ ...each, grants: [{ ...each.grants[0], read: reads[index] }] }))
      .reverse(),
  );

  await field("Filter").fill("passwd");
  await expect.poll(() => page.locator(".entry").count()).toBe(1);
  await field("Filter").fill("hunter2");
  await sees("Nothing fits.");
});

test("its diagnostics are replayed or shown, without such secrets", async () => {
  const { download, drop, sees, text } = await open();
  await drop(SAVED.diagnostic);
  await sees("Replayed: the same verdict");
  await drop(stored[0]);
  await sees("Not replayed");
  await sees("revocation", ".unenforced");
  await drop(stored[4]);
  await sees("/source", ".finding");
  expect(await text()).not.toContain("hunter2");
  expect((await download("Download verdict")).text).not.toContain("hunter2");
});

test("its actions and exports are genuine", async () => {
  const { drop, sees } = await open();
  await drop([SAVED.shell_key, SAVED.action]);
  await sees("Genuine receipt");
  await drop(SAVED.audit);
  await sees("Genuine audit export");
});
