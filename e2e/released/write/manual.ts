// The manual's programs without its prose, the examples, and the names that each entry exported.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { importFrom } from "./library.ts";

export async function manualFiles(checkout) {
  const read = (name) => readFileSync(join(checkout, name), "utf8");
  const tracked = (...patterns) =>
    execFileSync("git", ["ls-files", ...patterns], { cwd: checkout, encoding: "utf8" })
      .trim()
      .split("\n");

  const files = {};
  for (const name of tracked("examples", "*wrangler.toml")) files[`clone/${name}`] = read(name);
  for (const page of tracked("README.md", "docs/*.md")) {
    // A block without a language is a diagram.
    const blocks = [...read(page).matchAll(/^( *)```(\w*)\n.*?^\1```\n/gms)]
      .filter(([, , language]) => language)
      .map(([block, indent]) => block.replace(new RegExp(`^${indent}`, "gm"), ""));
    if (blocks.length > 0) files[`pages/${basename(page)}`] = blocks.join("\n");
  }

  const names = {};
  for (const path of Object.keys(JSON.parse(read("package.json")).exports)) {
    const entry = `capgate${path.slice(1)}`;
    if (!path.endsWith(".json")) names[entry] = Object.keys(await importFrom(checkout, entry));
  }
  // The manual's table of exports names the predicates by a link to their file.
  const predicates = read("core/predicates.ts").match(/(?<=^export function )\w+/gm);
  names["capgate/core"] = names["capgate/core"].filter(
    (name) => predicates.includes(name) || isShown(name, read("docs/core.md")),
  );
  return { ...files, "exports.json": names };
}

/** In an import, or in code where it is neither a member nor an argument. */
const isShown = (name, page) =>
  new RegExp(`^import \\{.*\\b${name}\\b.*"capgate/core"|\`(?:new )?${name}[\`(]`, "m").test(page);
