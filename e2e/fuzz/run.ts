// npm run fuzz [-- [--seconds 600] [json token ...]]

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, resolve } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { SOURCES } from "../support/sources.ts";

const JAZZER = "e2e/fuzz/node_modules/@jazzer.js/core/dist/cli.js";
const STATE = resolve(".capgate/fuzz");

/** Jazzer's Linux build needs glibc 2.38. On an older system, Node is started on conda-forge's. */
function nodeCommand() {
  const glibc = process.report.getReport().header.glibcVersionRuntime;
  if (glibc === undefined || Number(glibc.split(".")[1]) >= 38) return [process.execPath];
  const prefix = `${STATE}/glibc`;
  const libraries = `${prefix}/x86_64-conda-linux-gnu/sysroot/lib64`;
  if (!existsSync(libraries)) {
    const options = ["--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge"];
    execFileSync("micromamba", ["create", ...options, "sysroot_linux-64>=2.39", "libstdcxx"]);
  }
  const loader = `${libraries}/ld-linux-x86-64.so.2`;
  return [loader, "--library-path", `${libraries}:${prefix}/lib`, process.execPath];
}

/** Bundles a target with the sources, and adds its seeds to what earlier runs have kept. */
async function prepare(name) {
  const folder = `${STATE}/${name}`;
  await build({
    entryPoints: [`e2e/fuzz/targets/${name}.ts`],
    outfile: `${folder}/target.cjs`,
    bundle: true,
    platform: "node",
    alias: SOURCES,
    external: ["@noble/*"],
  });
  const { seeds, words } = createRequire(import.meta.url)(`${folder}/target.cjs`);
  mkdirSync(`${folder}/corpus`, { recursive: true });
  for (const [index, seed] of seeds.entries())
    writeFileSync(`${folder}/corpus/seed-${index}`, seed);
  const entry = (word) => `"${Buffer.from(word).toString("hex").replace(/../g, "\\x$&")}"\n`;
  writeFileSync(`${folder}/words`, words.map(entry).join(""));
  return folder;
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seconds: { type: "string", default: "600" } },
});
const everyTarget = readdirSync("e2e/fuzz/targets").map((file) => basename(file, ".ts"));
const [node, ...nodeOptions] = nodeCommand();

for (const name of positionals.length > 0 ? positionals : everyTarget) {
  const folder = await prepare(name);
  const jazzer = [JAZZER, `${folder}/target.cjs`, `${folder}/corpus`, "--includes", "target.cjs"];
  const libFuzzer = [
    `-max_total_time=${values.seconds}`,
    `-dict=${folder}/words`,
    `-artifact_prefix=${folder}/`,
    "-max_len=6000",
    "-print_final_stats=1",
  ];
  console.log(`Fuzzing ${name}`);
  const { status } = spawnSync(
    node,
    [...nodeOptions, ...jazzer, "--timeout", "30000", "--", ...libFuzzer],
    { stdio: "inherit" },
  );
  if (status !== 0) process.exitCode = 1;
}
