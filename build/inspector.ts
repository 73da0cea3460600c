// The inspector's static files, their size budget, and how `npm start` serves them.

import { mkdir, readFile, writeFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import type { WorkerOptions } from "miniflare";
import { bundleWhole } from "./bundles.ts";

const SOURCE = "apps/inspector";
const OUTPUT = "dist/inspector";
const BUDGET_BYTES = 106_000;

type Files = Readonly<Record<string, string>>;

export async function buildInspector(): Promise<void> {
  const files: Files = {
    "index.html": await readFile(`${SOURCE}/index.html`, "utf8"),
    "inspector.svg": await readFile(`${SOURCE}/icon.svg`, "utf8"),
    "inspector.css": await bundleWhole(`${SOURCE}/styles/index.css`, { minify: true }),
    // Not a module, which a page opened from a file could not load.
    "inspector.js": await bundleWhole(`${SOURCE}/main.ts`, { minify: true, format: "iife" }),
  };
  assertWithinBudget(files);
  await mkdir(OUTPUT, { recursive: true });
  for (const [name, text] of Object.entries(files)) await writeFile(`${OUTPUT}/${name}`, text);
}

export function assertWithinBudget(files: Files): void {
  const bytes = Object.values(files).reduce((sum, text) => sum + gzipSync(text).length, 0);
  if (bytes >= BUDGET_BYTES)
    throw new Error(`the inspector is ${bytes} bytes gzipped; it must stay under ${BUDGET_BYTES}`);
}

// Static assets alone would also take `POST /` from the gate, and redirect `/index`.
const FRONT = `export default {
  fetch(request, { FILES, GATE }) {
    const isFile = /^(GET|HEAD) \\/(inspector\\.(js|css|svg))?$/.test(
      request.method + " " + new URL(request.url).pathname);
    return (isFile ? FILES : GATE).fetch(request, { redirect: "manual" });
  },
};`;

/** The gate, behind a Worker that answers a GET of the inspector's files and passes on all else. */
export function withInspector(gate: WorkerOptions): WorkerOptions[] {
  const name = gate.name ?? "gate";
  const front: WorkerOptions = {
    name: "inspector",
    compatibilityDate: gate.compatibilityDate,
    modules: [{ type: "ESModule", path: "inspector.js", contents: FRONT }],
    serviceBindings: { GATE: name },
    assets: {
      directory: OUTPUT,
      binding: "FILES",
      routerConfig: { has_user_worker: true, invoke_user_worker_ahead_of_assets: true },
    },
  };
  return [front, { ...gate, name }];
}
