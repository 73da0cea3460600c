// Imports run one way: core, then adapters/common, then one platform or the shell.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const layerOf = (file) => /^(?:adapters\/[^/]+|[^/]+)/.exec(file)[0];

function mayImport(file, specifier) {
  const layer = layerOf(file);
  if (specifier.startsWith(".")) {
    const target = layerOf(join(dirname(file), specifier));
    return target === layer || (layer !== "core" && target === "adapters/common");
  }
  if (layer === "core") return false;
  if (/^capgate\b/.test(specifier)) return specifier === "capgate/core";
  if (specifier.startsWith("node:")) {
    return (
      /^adapters\/(?:cli|lambda)$/.test(layer) ||
      (specifier === "node:crypto" && /common\/crypto\/(?:platform-)?node\.ts$/.test(file))
    );
  }
  return layer !== "adapters/common" || /^(?:@noble\/|#)/.test(specifier);
}

test("every import runs the right way", () => {
  const sources = readdirSync(".")
    .filter((folder) => /^(?:core|adapters|shell)$/.test(folder))
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((file) => file.endsWith(".ts"));
  expect(sources).toContain("core/evaluate.ts");
  const wrong = sources.flatMap((file) =>
    ts
      .preProcessFile(readFileSync(file, "utf8"))
      .importedFiles.filter(({ fileName }) => !mayImport(file, fileName))
      .map(({ fileName }) => `${file} imports ${fileName}`),
  );
  expect(wrong).toEqual([]);
});

test.each([
  ["core/a.ts", "@noble/hashes"],
  ["core/a.ts", "../adapters/common/a.ts"],
  ["adapters/common/a.ts", "../../core/a.ts"],
  ["adapters/common/a.ts", "../worker/a.ts"],
  ["adapters/common/a.ts", "idb"],
  ["adapters/common/a.ts", "node:crypto"],
  ["adapters/lambda/a.ts", "../worker/a.ts"],
  ["adapters/worker/a.ts", "../../shell/a.ts"],
  ["adapters/worker/a.ts", "node:fs"],
  ["adapters/cli/a.ts", "capgate/shell"],
])("%s may not import %s", (file, specifier) => expect(mayImport(file, specifier)).toBe(false));
