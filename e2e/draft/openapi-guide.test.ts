import { expect, test } from "vitest";
import { shownAs, useGuide } from "../docs/host-guides.ts";
import { blocksOf } from "../support/examples.ts";

const { blocks, ports, read, savePrograms, sh, start, write } = useGuide("gate-an-openapi-api");

test("the guide's gate passes one request of four, and so does the reference's", async () => {
  const [startApi, draft, serve, call] = blocks("sh");
  const [document, config] = blocks("yaml");
  const [middle, answers] = blocks("text");
  savePrograms();
  write("api.yaml", document);
  write("gate.yaml", config);
  await sh(draft);
  expect(read("notes.yaml")).toContain(middle);
  await Promise.all([start(startApi, 3000), start(`XDG_STATE_HOME="$PWD/state" ${serve}`, 8787)]);
  expect(await sh(call)).toMatch(shownAs(answers));

  const page = "docs/reference/openapi.md";
  const use = `
    const headers = { "x-chio-capability": (await readFile("notes-token.json", "utf8")).trim() };
    const answer = await gate.fetch(new Request("http://localhost/v1/notes", { headers }));
    console.log(await answer.text());`;
  write("gate.mjs", blocksOf(page, "js")[0].replace("3000", ports[3000]) + use);
  expect(await sh(`${blocksOf(page, "sh")[0]}node gate.mjs`)).toMatch(/ran GET \/v1\/notes\n$/);
});
