import { expect, test } from "vitest";
import { fieldsFor, useInspector } from "../support/inspector.ts";
import { constraint, grant, mintGrants } from "../support/tokens.ts";

const open = useInspector();
const writer = mintGrants(grant([constraint("path_prefix", "/workspace")]));

test("an argument that is not plainly a path reaches neither a download nor the history", async () => {
  const { check, download, page, sees, tab, text } = await open();
  const secrets = {
    source: "pw = 'hunter2'; // x",
    destination: "https://hooks.test/services/hunter2",
    src: "postgres://app:hunter2/ss@db/x",
  };
  for (const [name, secret] of Object.entries(secrets)) {
    await check(fieldsFor(writer, { Arguments: { path: "/workspace/out/a", [name]: secret } }));
    await sees(`/${name}`, ".finding");
    expect((await download("Download verdict")).text).not.toContain("hunter2");
  }
  await tab("History");
  await sees("3 kept");
  for (const row of await page.locator(".entry summary").all()) await row.click();
  await sees("/source", "#entries");
  expect(await text()).not.toContain("hunter2");
  expect((await download("Export")).text).not.toContain("hunter2");
});

test("the path is blamed before content with a slash, for which opaqueArguments is offered", async () => {
  const { fill, sees } = await open();
  await fill(fieldsFor(writer, { Arguments: { content: "see a/b", path: "/etc/passwd" } }));
  await sees("the argument /path", ".banner");
  await sees("/etc/passwd", ".finding");
  await sees('opaqueArguments to {"s/t":["content"]}', ".hint");
});

test("following the hint for a delegated token passes", async () => {
  const { fill, press, sees, text } = await open();
  await press("Chio's child");
  await sees("sibling_shares");
  await fill({ Arguments: { path: "/etc/passwd" } });
  await sees("out_of_scope");
  const [, folder] = /under "([^"]+)"/.exec(await text(".hint"));
  await fill({ Arguments: { path: `${folder}/a` } });
  await sees("capability_only", "#verdict");
});
