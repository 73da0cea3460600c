import { BUDGETS, gzippedSize } from "../build/sizes.ts";
import { printTable } from "./measure.js";

const PARTS = [
  {
    name: "Of that, the core's evaluator",
    source: 'export { evaluateWithFullFloorAndRoot } from "./dist/core.js"',
  },
  {
    name: "Of that, noble's Ed25519 and SHA-2",
    source:
      'export { Point } from "@noble/ed25519"; export { sha256, sha512 } from "@noble/hashes/sha2.js"',
  },
];

export default async function benchSizes() {
  const rows = [];
  for (const { name, source, bytes = "" } of [BUDGETS[0], ...PARTS, ...BUDGETS.slice(1)]) {
    rows.push([name, (await gzippedSize(source)).toLocaleString("en"), bytes.toLocaleString("en")]);
  }
  printTable("Sizes in bytes, minified and gzipped.", ["Bundle", "Size", "The build allows"], rows);
}
