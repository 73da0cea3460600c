// The extension as a Lambda layer.

import { readFile, writeFile } from "node:fs/promises";
import { type Zippable, zipSync } from "fflate";
import { EXTENSION } from "./bundles.ts";

const UNIX = 3;

export interface LayerOptions {
  /** A Node binary to put in the layer, for runtimes that have none. */
  readonly node?: string | undefined;
  readonly out?: string | undefined;
}

/** Gives the zip's path. The same build gives the same bytes, so Lambda sees no false change. */
export async function writeLayer({ node, out }: LayerOptions = {}): Promise<string> {
  const entry = (bytes: Uint8Array, mode: number): Zippable[string] => [
    bytes,
    { os: UNIX, attrs: (0o100000 | mode) * 0x10000 },
  ];
  const files: Zippable = {};
  if (node !== undefined) {
    const binary = await readFile(node);
    if (binary.toString("latin1", 0, 4) !== "\x7fELF")
      throw new Error(`${node} is not a Linux executable; give bin/node of a Linux build of Node`);
    files["capgate/node"] = entry(binary, 0o755);
  }
  // An extension gets the function's variables, and what NODE_OPTIONS loads is for the function.
  const shebang = `#!/usr/bin/env -S -u NODE_OPTIONS ${node === undefined ? "node" : "/opt/capgate/node"}`;
  const extension = (await readFile(EXTENSION, "utf8")).replace(/^#!.*/, shebang);
  files["extensions/capgate"] = entry(Buffer.from(extension), 0o755);

  const path = out ?? `dist/capgate-layer${node === undefined ? "" : "-with-node"}.zip`;
  await writeFile(path, zipSync(files, { mtime: "2020-01-01T00:00:00" }));
  return path;
}
