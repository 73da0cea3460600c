// `npm run layer -- --node <binary> [--out <zip>]`, after `npm run build`.

import { parseArgs } from "node:util";
import { writeLayer } from "./layer.ts";

try {
  const { values } = parseArgs({ options: { node: { type: "string" }, out: { type: "string" } } });
  console.log(await writeLayer(values));
} catch (error) {
  console.error((error as Error).message);
  process.exitCode = 1;
}
