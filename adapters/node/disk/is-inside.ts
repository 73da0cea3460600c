import { isAbsolute, relative, sep } from "node:path";

/** By the paths' text alone. A folder is inside itself. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}
