import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { assertPortable } from "./portability.ts";

const core = readFileSync("dist/core.js", "utf8");

test("the built core passes the gate", () => expect(assertPortable(core)).resolves.toBeUndefined());

test.each([
  ['import "node:fs";', "imports node:fs"],
  ["export const later = (name) => import(name);", "imports"],
  ["export const unused = () => new TextEncoder();", "host globals: TextEncoder"],
  ["export const unused = () => ({ crypto });", "host globals: crypto"],
  ["export const unused = () => Date.now();", "host globals: Date"],
  ["export const unused = () => globalThis.URL;", "host globals: globalThis"],
  ["export const chance = Math.random();", "Math.random is not a function"],
])("the gate stops %s", (addition, cause) =>
  expect(assertPortable(`${core}\n${addition}`)).rejects.toThrow(cause),
);

test.each(["node", "web", "browser", "worker"])(
  "dist/%s.js imports the one core, and has no copy of it",
  (name) => {
    const bundle = readFileSync(`dist/${name}.js`, "utf8");
    expect(bundle).toContain('from "./core.js"');
    expect(bundle).not.toContain("is not a trusted CA");
  },
);
