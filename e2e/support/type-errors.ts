import { resolve } from "node:path";
import ts from "typescript";

/** The lines on which strict TypeScript refuses `source`, were it the file at `path`. */
export function linesWithTypeErrors(path, source) {
  const name = resolve(path);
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
  return program
    .getSemanticDiagnostics(file)
    .map(({ start }) => file.getLineAndCharacterOfPosition(start).line + 1);
}
