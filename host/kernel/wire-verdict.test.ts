import { resolve } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

test("`allow` and `authorized: true` cannot be written as a wire verdict", () => {
  const name = resolve("host/kernel/attempt.ts");
  const source = `import type { WireVerdict } from "./wire-verdict.ts";
    declare const verdict: WireVerdict;
    export const same: WireVerdict = { ...verdict };
    export const allowed: WireVerdict = { ...verdict, verdict: "allow" };
    export const authorized: WireVerdict = { ...verdict, authorized: true };`;
  const options = {
    strict: true,
    noEmit: true,
    module: ts.ModuleKind.NodeNext,
    allowImportingTsExtensions: true,
    types: [],
  };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (file) => (file === name ? source : readFile(file));
  const program = ts.createProgram([name], options, host);
  const file = program.getSourceFile(name);
  const lines = program
    .getSemanticDiagnostics(file)
    .map(({ start }) => file.getLineAndCharacterOfPosition(start).line + 1);
  expect(lines).toEqual([4, 5]);
});
