import { parseJson } from "./parse.ts";
import type { Shape } from "./shape.ts";

/** Reads something that is given as JSON text or already parsed. @throws {InputError} */
export function readDocument<T>(shape: Shape<T>, source: unknown): T {
  return shape(typeof source === "string" ? parseJson(source) : source);
}
