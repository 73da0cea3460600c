// What is built from what. The core comes first, and all else is built on that one file.

import { resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

export const CORE = "dist/core.js";
export const EXTENSION = "dist/lambda/extensions/capgate";

const COMMON: BuildOptions = {
  bundle: true,
  format: "esm",
  target: "es2022",
  legalComments: "eof",
  logLevel: "warning",
};

/** Sends `capgate/core` to the built file, and refuses any other way into the core's sources. */
export function builtCore(how: "import" | "inline"): Plugin {
  return {
    name: "built-core",
    setup(bundler) {
      bundler.onResolve({ filter: /^capgate\/core$/ }, () =>
        how === "import"
          ? { path: "./core.js", external: true }
          : { path: resolve(CORE), sideEffects: false },
      );
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        path.startsWith(resolve("core"))
          ? { errors: [{ text: "adapters reach the core only as capgate/core" }] }
          : undefined,
      );
    },
  };
}

export async function bundleCore(): Promise<void> {
  await build({ ...COMMON, platform: "neutral", entryPoints: ["core/index.ts"], outfile: CORE });
}

export async function bundleAdapters(): Promise<void> {
  const library: BuildOptions = { ...COMMON, plugins: [builtCore("import")], outdir: "dist" };
  await Promise.all([
    build({
      ...library,
      platform: "node",
      packages: "external",
      entryPoints: { node: "adapters/common/entry-node.ts" },
    }),
    build({
      ...library,
      platform: "neutral",
      packages: "external",
      entryPoints: { web: "adapters/common/entry-web.ts", worker: "adapters/worker/index.ts" },
    }),
    // With its libraries inside, so that a page can load it without a bundler.
    build({
      ...library,
      platform: "browser",
      entryPoints: { browser: "adapters/browser/index.ts" },
    }),
    // One file, which is all that Lambda needs. CommonJS, because Node takes a file with no
    // extension for that, and starts it sooner.
    build({
      ...COMMON,
      plugins: [builtCore("inline")],
      platform: "node",
      format: "cjs",
      banner: { js: "#!/usr/bin/env node" },
      entryPoints: ["adapters/lambda/extension/main.ts"],
      outfile: EXTENSION,
    }),
  ]);
}

/** A module with all that it imports, as a platform's own bundler would deploy it. */
export async function bundleWhole(entry: string, options: BuildOptions = {}): Promise<string> {
  const { outputFiles = [] } = await build({
    ...COMMON,
    plugins: [builtCore("inline")],
    entryPoints: [entry],
    write: false,
    ...options,
  });
  return outputFiles.map(({ text }) => text).join("");
}
