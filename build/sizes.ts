// What users' bundlers ship, minified and gzipped. The build fails when one grows past its budget.

import { gzipSync } from "node:zlib";
import { bundleWhole } from "./bundles.ts";

interface Budget {
  readonly name: string;
  readonly source: string;
  readonly bytes: number;
}

export const BUDGETS: readonly Budget[] = [
  {
    name: "`createKernel` from `capgate/browser`",
    source: 'export { createKernel } from "./dist/browser.js"',
    bytes: 58_000,
  },
  { name: "The gate", source: 'export { default } from "./dist/worker.js"', bytes: 100_000 },
];

export async function gzippedSize(source: string): Promise<number> {
  const stdin = { contents: source, resolveDir: "." };
  return gzipSync(
    await bundleWhole("", { entryPoints: [], stdin, minify: true, legalComments: "none" }),
  ).length;
}

export async function assertSizes(budgets: readonly Budget[] = BUDGETS): Promise<void> {
  for (const { name, source, bytes } of budgets) {
    const size = await gzippedSize(source);
    if (size > bytes) throw new Error(`${name} is ${size} bytes gzipped, and may be ${bytes}`);
  }
}
