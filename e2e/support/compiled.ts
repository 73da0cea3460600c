import { buildSync } from "esbuild";

/** For `node --input-type=module -`. A loader of TypeScript would take 3 MB of a heap under test. */
export const compiled = (file) =>
  buildSync({
    entryPoints: [file],
    bundle: true,
    format: "esm",
    packages: "external",
    platform: "node",
    tsconfigRaw: {},
    write: false,
  }).outputFiles[0].text;
