// Outside test data, read where it lies.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { VECTORS } from "./vectors-folder.ts";

export { VECTORS };

if (!existsSync(VECTORS))
  throw new Error(`no test vectors in ${VECTORS}; CAPGATE_VECTORS names their folder`);

export const readVector = (name) => readFileSync(join(VECTORS, name), "utf8");
export const jsonVector = (name) => JSON.parse(readVector(name));
export const linesOf = (text) => text.split("\n").filter((line) => line.trim() !== "");
