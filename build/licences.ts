// The licences of the libraries that are built into dist/, which have to travel with it.

import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

export async function writeLicences(inputs: Iterable<string>): Promise<void> {
  const folders = [...inputs].flatMap(
    (file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? [],
  );
  const namesByText = new Map<string, Set<string>>();
  for (const folder of new Set(folders.sort())) {
    const { name, license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
    const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each));
    const text = file ? await readFile(join(folder, file), "utf8") : `Licensed under ${license}.`;
    namesByText.set(text, (namesByText.get(text) ?? new Set()).add(name));
  }
  const sections = [...namesByText].map(
    ([text, names]) => `${[...names].join("\n")}\n\n${text.trim()}\n`,
  );
  await writeFile("dist/THIRD-PARTY-LICENSES.txt", sections.join(`\n${"=".repeat(80)}\n\n`));
}
