// Of `capgate/core` the fixture lists the names that the released manual shows, and of the other
// entries every name.

import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { fixtureJson } from "./fixtures.ts";

const RELEASED = fixtureJson("manual/exports.json");

const LIST_NAMES = `
  const names = {};
  for (const entry of process.argv.slice(1)) names[entry] = Object.keys(await import(entry));
  console.log(JSON.stringify(names));`;

test.each(["node", "browser", "workerd"])(
  "under the condition %s, each entry exports what it did in 0.1.0",
  (condition) => {
    const flags = [`--conditions=${condition}`, "--input-type=module", "--eval", LIST_NAMES];
    const today = JSON.parse(execFileSync(process.execPath, [...flags, ...Object.keys(RELEASED)]));
    const missing = Object.entries(RELEASED).flatMap(([entry, names]) =>
      names.filter((name) => !today[entry].includes(name)).map((name) => `${entry}: ${name}`),
    );
    expect(missing).toEqual([]);
  },
);
