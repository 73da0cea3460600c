// What is built from what. The core comes first, and all else is built on that one file.

import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

export const CORE = "dist/core.js";
export const CLI = "dist/cli.js";
export const EXTENSION = "dist/lambda/extensions/capgate";

const COMMON: BuildOptions = {
  bundle: true,
  format: "esm",
  target: "es2022",
  legalComments: "eof",
  logLevel: "warning",
};

/** Sends `#core` to the built file, and refuses any other way into the core's sources. */
export function builtCore(how: "import" | "inline"): Plugin {
  return {
    name: "built-core",
    setup(bundler) {
      bundler.onResolve({ filter: /^#core$/ }, () =>
        how === "import"
          ? { path: "./core.js", external: true }
          : { path: resolve(CORE), sideEffects: false },
      );
      bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        path.startsWith(resolve("core"))
          ? { errors: [{ text: "adapters reach the core only as #core" }] }
          : undefined,
      );
    },
  };
}

export async function bundleCore(): Promise<void> {
  await build({ ...COMMON, platform: "neutral", entryPoints: ["core/index.ts"], outfile: CORE });
  await build({
    ...COMMON,
    entryPoints: ["core/public.ts"],
    outfile: "dist/core-public.js",
    // `capgate/core` only names the public part of the built file.
    plugins: [importFromBundle("core/public.ts", /^\.\/index\.ts$/, "./core.js")],
  });
}

/** Chooses the cryptography that `#platform` stands for. */
function platformOf(runtime: "node" | "web", hasPostQuantum = false): Plugin {
  const file = (name: string) => ({
    path: resolve(`host/crypto/platform-${name}.ts`),
    sideEffects: false,
  });
  return {
    name: "platform",
    setup(bundler) {
      bundler.onResolve({ filter: /^#platform$/ }, () => file(hasPostQuantum ? "pq" : runtime));
      bundler.onResolve({ filter: /^#classical-platform$/ }, () => file(runtime));
    },
  };
}

/** Makes `entry` import the files that `filter` names from another bundle, in place of holding them. */
function importFromBundle(entry: string, filter: RegExp, bundle: string): Plugin {
  return {
    name: "import-from-bundle",
    setup(bundler) {
      bundler.onResolve({ filter }, ({ importer }) =>
        importer === resolve(entry) ? { path: bundle, external: true } : undefined,
      );
    },
  };
}

/** The shell serves the console itself, so `#console-files` stands for the page's files as text. */
const consoleFiles: Plugin = {
  name: "console-files",
  setup(bundler) {
    bundler.onResolve({ filter: /^#console-files$/ }, ({ path }) => ({ path, namespace: "page" }));
    bundler.onLoad({ filter: /./, namespace: "page" }, async () => ({
      loader: "json",
      contents: JSON.stringify({
        html: await readFile("apps/console/index.html", "utf8"),
        css: await bundleWhole("apps/console/styles.css", { minify: true }),
        script: await bundleWhole("apps/console/main.ts", { minify: true }),
      }),
    }));
  },
};

interface Bundle {
  readonly entry: string;
  readonly outfile: string;
  readonly runtime: "node" | "web";
  readonly hasPostQuantum?: boolean;
  /** Whether it has the core inside, in place of importing it. */
  readonly isWhole?: boolean;
  readonly plugins?: readonly Plugin[];
  readonly options?: BuildOptions;
}

const SHEBANG = "#!/usr/bin/env node";
/** Commander is CommonJS, and an ES module has no `require` for it to load Node's modules with. */
const REQUIRE =
  'import NodeModule from "node:module"; const require = NodeModule.createRequire(import.meta.url);';

// The two packages that every check needs stay dependencies, so that users can update them.
const LIBRARY: BuildOptions = { external: ["@noble/ed25519", "@noble/hashes"] };

/** The build for Node is CommonJS, and prints what it parses if `LOG_TOKENS` is set. */
const PORTABLE_YAML = { yaml: "./node_modules/yaml/browser/index.js" };

const BUNDLES: readonly Bundle[] = [
  ...(["node", "web"] as const).flatMap((runtime): Bundle[] => [
    { entry: "host/public.ts", outfile: `dist/${runtime}.js`, runtime, options: LIBRARY },
    {
      entry: "host/public.ts",
      outfile: `dist/pq-${runtime}.js`,
      runtime,
      hasPostQuantum: true,
      options: LIBRARY,
    },
    {
      entry: "host/public-authority.ts",
      outfile: `dist/authority-${runtime}.js`,
      runtime,
      options: LIBRARY,
    },
    { entry: "host/public-oidc.ts", outfile: `dist/oidc-${runtime}.js`, runtime, options: LIBRARY },
    {
      entry: "adapters/chio/public.ts",
      outfile: `dist/chio-${runtime}.js`,
      runtime,
      options: LIBRARY,
    },
    {
      entry: "adapters/agents/public.ts",
      outfile: `dist/agents-${runtime}.js`,
      runtime,
      options: LIBRARY,
    },
  ]),
  ...["express", "fastify"].map(
    (name): Bundle => ({
      entry: `adapters/node/middleware/${name}.ts`,
      outfile: `dist/${name}.js`,
      runtime: "node",
      options: LIBRARY,
    }),
  ),
  {
    entry: "adapters/hono/public-node.ts",
    outfile: "dist/hono-node.js",
    runtime: "node",
    options: LIBRARY,
  },
  {
    entry: "adapters/hono/public.ts",
    outfile: "dist/hono-web.js",
    runtime: "web",
    options: LIBRARY,
  },
  {
    entry: "adapters/worker/public.ts",
    outfile: "dist/worker.js",
    runtime: "web",
    options: LIBRARY,
  },
  {
    entry: "host/issuing/policy/public.ts",
    outfile: "dist/policy.js",
    runtime: "web",
    options: { ...LIBRARY, alias: PORTABLE_YAML },
  },
  // With its libraries inside, so that a page can load it without a bundler.
  {
    entry: "adapters/browser/public.ts",
    outfile: "dist/browser.js",
    runtime: "web",
    // `idb` acts when it is loaded, so a bundler can leave it out only if it is in a file of its own.
    plugins: [
      importFromBundle("adapters/browser/public.ts", /^\.\/history\.ts$/, "./browser-history.js"),
    ],
  },
  { entry: "adapters/browser/history.ts", outfile: "dist/browser-history.js", runtime: "web" },
  // On `node:crypto`, whose signatures are synchronous, so that they fit inside a transaction.
  {
    entry: "shell/public.ts",
    outfile: "dist/shell.js",
    runtime: "node",
    hasPostQuantum: true,
    // The client of `capgate/shell/client`, so that `ShellError` is one class.
    plugins: [
      importFromBundle(
        "host/shell-client/public.ts",
        /^\.\/(client|connection)\.ts$/,
        "./shell-client.js",
      ),
    ],
    options: LIBRARY,
  },
  // The same with all that it imports, since workerd has no bundler.
  {
    entry: "shell/public.ts",
    outfile: "dist/shell-worker.js",
    runtime: "node",
    hasPostQuantum: true,
    isWhole: true,
  },
  {
    entry: "apps/cli/shell-host/worker.ts",
    outfile: "dist/shell-machine.js",
    runtime: "web",
    isWhole: true,
    plugins: [
      importFromBundle(
        "apps/cli/shell-host/worker.ts",
        /\/shell\/public\.ts$/,
        "./shell-worker.js",
      ),
    ],
  },
  { entry: "adapters/browser/shell-client.ts", outfile: "dist/shell-client.js", runtime: "web" },
  {
    entry: "apps/cli/main.ts",
    outfile: CLI,
    runtime: "node",
    hasPostQuantum: true,
    // What a command loads with `import()` gets a file of its own, which the others do not read.
    options: {
      banner: { js: `${SHEBANG}\n${REQUIRE}` },
      alias: PORTABLE_YAML,
      splitting: true,
      outfile: undefined,
      outdir: "dist",
      entryNames: "cli",
      chunkNames: "cli-[hash]",
    },
  },
  // `capgate init` runs this as a process of its own.
  {
    entry: "apps/cli/draft/init/mcp-client.ts",
    outfile: "dist/cli-mcp-client.js",
    runtime: "node",
    options: { banner: { js: REQUIRE }, minify: true },
  },
  // One file, which is all that Lambda needs. CommonJS, because Node takes a file with no
  // extension for that, and starts it sooner.
  {
    entry: "adapters/lambda/extension/main.ts",
    outfile: EXTENSION,
    runtime: "node",
    isWhole: true,
    options: { banner: { js: SHEBANG }, format: "cjs" },
  },
  {
    entry: "adapters/lambda/public.ts",
    outfile: "dist/lambda.js",
    runtime: "node",
    options: LIBRARY,
  },
];

/** @returns Every file that went into a bundle. */
export async function bundleAdapters(): Promise<string[]> {
  const bundle = ({
    entry,
    outfile,
    runtime,
    hasPostQuantum,
    isWhole,
    plugins = [],
    options,
  }: Bundle) =>
    build({
      ...COMMON,
      entryPoints: [entry],
      outfile,
      metafile: true,
      platform: runtime === "node" ? "node" : "browser",
      plugins: [
        builtCore(isWhole ? "inline" : "import"),
        platformOf(runtime, hasPostQuantum),
        consoleFiles,
        ...plugins,
      ],
      ...options,
    });
  const results = await Promise.all(BUNDLES.map(bundle));
  return results.flatMap(({ metafile }) => Object.keys(metafile?.inputs ?? {}));
}

/** A module with all that it imports, as a platform's own bundler would deploy it. */
export async function bundleWhole(entry: string, options: BuildOptions = {}): Promise<string> {
  const { outputFiles = [] } = await build({
    ...COMMON,
    plugins: [builtCore("inline"), platformOf("web")],
    entryPoints: [entry],
    write: false,
    ...options,
  });
  return outputFiles.map(({ text }) => text).join("");
}
