// Outside test data, read where it lies. `CAPGATE_VECTORS` names another folder.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const VECTORS = process.env.CAPGATE_VECTORS ?? "../shared/vectors";

if (!existsSync(VECTORS))
  throw new Error(`no test vectors in ${VECTORS}; CAPGATE_VECTORS names their folder`);

export const readVector = (name) => readFileSync(join(VECTORS, name), "utf8");
export const jsonVector = (name) => JSON.parse(readVector(name));
export const linesOf = (text) => text.split("\n").filter((line) => line.trim() !== "");
