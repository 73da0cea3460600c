// Holds every import in the source, type-only ones too, to the table on the architecture page.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const KERNEL = ["host/kernel", "host/crypto"];
const SERVICES = ["host/authority", "host/issuing", "host/shell-client"];
const HOST = ["host", "host/gate", "host/aws", ...SERVICES, ...KERNEL];
const ADAPTERS = ["browser", "worker", "lambda", "node", "hono", "agents", "chio"].map(
  (name) => `adapters/${name}`,
);
const APPS = ["apps/cli", "apps/inspector", "apps/console"];

const ANY_LIBRARY = /./;
/** Whatever is not Node's own, so that it runs in a browser and on Workers too. */
const PORTABLE = /^(?!node:)/;
const ON_NODE = ["apps/cli", "adapters/lambda", "adapters/node"];

/** Each place, with the places and the libraries that it may import. All but the core have `#core`. */
const TABLE = {
  ...rows(APPS, ["shell", ...ADAPTERS, ...HOST]),
  ...rows(["shell", ...ADAPTERS], HOST),
  // The files directly in `host/` are the entries that belong to no one platform.
  ...rows(["host"], HOST),
  ...rows(["host/gate"], [...SERVICES, ...KERNEL]),
  ...rows(SERVICES, KERNEL),
  ...rows(["host/authority"], ["host/aws", "host/issuing", ...KERNEL]),
  ...rows(["host/aws"], []),
  "host/kernel": { places: ["host/crypto"] },
  "host/crypto": { places: [], libraries: /^(@noble\/|node:crypto$|sodium-native$)/ },
  core: { places: [] },
};

function rows(names, places) {
  const librariesOf = (name) => (ON_NODE.includes(name) ? ANY_LIBRARY : PORTABLE);
  return Object.fromEntries(names.map((name) => [name, { places, libraries: librariesOf(name) }]));
}

const placeOf = (file) => /^(?:(?:apps|adapters|host)\/[^/]+(?=\/)|[^/]+)/.exec(file)[0];

function mayImport(file, specifier) {
  const place = placeOf(file);
  if (!(place in TABLE)) return false;
  const { places, libraries } = TABLE[place];
  if (specifier.startsWith("#")) return place !== "core";
  if (/^capgate\b/.test(specifier)) return false;
  if (specifier === "node:crypto" && place === "host/crypto") return /node\.ts$/.test(file);
  if (!specifier.startsWith(".")) return libraries?.test(specifier) === true;
  const target = join(dirname(file), specifier);
  if (placeOf(target) === place) return true;
  const isIndex = /\/(?:index|public)\.ts$/.test(target);
  return places.includes(placeOf(target)) && (isIndex || !APPS.includes(place));
}

const imports = new Map(
  ["core", "host", "adapters", "shell", "apps"]
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((file) => /(?<!\.test)\.ts$/.test(file))
    .map((file) => [
      file,
      ts.preProcessFile(readFileSync(file, "utf8")).importedFiles.map(({ fileName }) => fileName),
    ]),
);

test("every import runs the right way", () => {
  expect([...imports.keys()]).toContain("core/evaluate.ts");
  const wrong = [...imports].flatMap(([file, specifiers]) =>
    specifiers.filter((each) => !mayImport(file, each)).map((each) => `${file} imports ${each}`),
  );
  expect(wrong).toEqual([]);
});

test.each([
  ["core/a.ts", "@noble/hashes"],
  ["core/a.ts", "../host/kernel/a.ts"],
  ["core/a.ts", "#platform"],
  ["host/kernel/a.ts", "../../core/a.ts"],
  ["host/kernel/a.ts", "../../adapters/worker/a.ts"],
  ["host/kernel/a.ts", "idb"],
  ["host/kernel/a.ts", "node:crypto"],
  ["host/kernel/a.ts", "../issuing/a.ts"],
  ["host/crypto/a.ts", "../kernel/a.ts"],
  ["host/crypto/web.ts", "node:crypto"],
  ["host/shell-client/a.ts", "../issuing/a.ts"],
  ["host/issuing/a.ts", "../gate/a.ts"],
  ["host/gate/a.ts", "node:http"],
  ["host/unlisted/a.ts", "#core"],
  ["adapters/lambda/a.ts", "../worker/a.ts"],
  ["adapters/worker/a.ts", "../../shell/a.ts"],
  ["adapters/worker/a.ts", "node:fs"],
  ["shell/a.ts", "../apps/console/a.ts"],
  ["shell/a.ts", "../adapters/worker/a.ts"],
  ["apps/cli/a.ts", "capgate/shell"],
  ["apps/cli/a.ts", "../../host/kernel/checker.ts"],
  ["apps/console/a.ts", "../inspector/index.ts"],
])("%s may not import %s", (file, specifier) => expect(mayImport(file, specifier)).toBe(false));

/** One circle for each knot of files, as the files in order. */
function circlesIn(graph) {
  const [done, circles] = [new Set(), []];
  function visit(file, path) {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(" → "));
    if (path.includes(file) || done.has(file)) return;
    for (const specifier of graph.get(file) ?? [])
      if (specifier.startsWith(".")) visit(join(dirname(file), specifier), [...path, file]);
    done.add(file);
  }
  for (const file of graph.keys()) visit(file, []);
  return circles;
}

test("no file imports itself through others", () => expect(circlesIn(imports)).toEqual([]));

test("a circle is found", () => {
  const graph = new Map([
    ["a.ts", ["./b.ts"]],
    ["b.ts", ["./a.ts"]],
  ]);
  expect(circlesIn(graph)).toEqual(["a.ts → b.ts → a.ts"]);
});
