// `npm run build`

import { execFileSync } from "node:child_process";
import { chmod, readFile, rm, writeFile } from "node:fs/promises";
import { POLICY_SCHEMA } from "../host/issuing/policy/json-schema.ts";
import { bundleAdapters, bundleCore, CLI, CORE, EXTENSION } from "./bundles.ts";
import { buildInspector } from "./inspector.ts";
import { writeLayer } from "./layer.ts";
import { writeLicences } from "./licences.ts";
import { assertPortable } from "./portability.ts";
import { assertSizes } from "./sizes.ts";

await rm("dist", { recursive: true, force: true });
await bundleCore();
await assertPortable(await readFile(CORE, "utf8"));
await writeLicences(await bundleAdapters());
await writeFile("dist/policy.schema.json", `${JSON.stringify(POLICY_SCHEMA, null, 2)}\n`);
await buildInspector();
await assertSizes();
for (const executable of [CLI, EXTENSION]) await chmod(executable, 0o755);
await writeLayer();
// Inside this package Node would otherwise take the extension for an ES module.
await writeFile("dist/lambda/package.json", '{ "type": "commonjs" }\n');
execFileSync(
  process.execPath,
  ["node_modules/typescript/bin/tsc", "-p", "build/tsconfig.types.json"],
  { stdio: "inherit" },
);
