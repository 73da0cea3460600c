// The portability gate: the core must import nothing and run where there is only the language.

import { createContext, runInContext } from "node:vm";
import { build } from "esbuild";
import ts from "typescript";

/** Parts of the language itself that would give the core a clock, chance, a locale or new code. */
const IMPURE = [
  "Date",
  "Intl",
  "WebAssembly",
  "console",
  "eval",
  "Function",
  "globalThis",
  "WeakRef",
  "SharedArrayBuffer",
  "Atomics",
];

/** @throws {Error} saying what ties `code` to a host. */
export async function assertPortable(code: string): Promise<void> {
  const bare = createContext(Object.create(null), {
    codeGeneration: { strings: false, wasm: false },
  });
  const language: string[] = runInContext("Object.getOwnPropertyNames(globalThis)", bare);
  const allowed = new Set(language.filter((name) => !IMPURE.includes(name)));

  const script = await asScript(code);
  // Running reaches only some of the code, so names are also looked for in all of it.
  const foreign = freeNames(code).filter((name) => !allowed.has(name));
  if (foreign.length > 0) throw new Error(`the core uses host globals: ${foreign.join(", ")}`);

  runInContext(
    `for (const name of ${JSON.stringify(IMPURE)}) delete this[name]; delete Math.random;`,
    bare,
  );
  const verdicts: string = runInContext(`${script}; (${SMOKE_TEST})(core)`, bare, {
    timeout: 10_000,
  });
  if (verdicts !== "allow,out_of_scope")
    throw new Error(`in an empty context the core answers ${verdicts}`);
}

async function asScript(code: string): Promise<string> {
  const { outputFiles, metafile } = await build({
    stdin: { contents: code },
    bundle: true,
    external: ["*"],
    format: "iife",
    globalName: "core",
    metafile: true,
    write: false,
  });
  const imports = Object.values(metafile.outputs).flatMap((output) =>
    output.imports.map(({ path }) => path),
  );
  if (imports.length > 0 || /\bimport\s*[(.]/.test(code))
    throw new Error(`the core imports ${imports.join(", ") || "at run time"}`);
  return outputFiles.map(({ text }) => text).join("");
}

/** The names that `code` uses and does not declare. */
function freeNames(code: string): string[] {
  const options: ts.CompilerOptions = { allowJs: true, noLib: true, noResolve: true, types: [] };
  const file = ts.createSourceFile("core.js", code, ts.ScriptTarget.Latest, true);
  const host = { ...ts.createCompilerHost(options), getSourceFile: () => file };
  const checker = ts.createProgram([file.fileName], options, host).getTypeChecker();
  const names = new Set<string>();
  const visit = (node: ts.Node): void => {
    if (ts.isIdentifier(node) && isReference(node)) {
      const declarations = checker.resolveName(
        node.text,
        node,
        ts.SymbolFlags.Value,
        true,
      )?.declarations;
      if (!declarations?.length) names.add(node.text);
    }
    ts.forEachChild(node, visit);
  };
  visit(file);
  return [...names];
}

/** As opposed to the name of a member or of a declaration. */
function isReference(identifier: ts.Identifier): boolean {
  const { name, propertyName } = identifier.parent as { name?: ts.Node; propertyName?: ts.Node };
  return (
    ts.isShorthandPropertyAssignment(identifier.parent) ||
    (name !== identifier && propertyName !== identifier)
  );
}

// The crypto is a stand-in: what is tested here is that the core needs nothing else from its host.
const SMOKE_TEST = `(core) => {
  const key = "66".repeat(32);
  const grant = { server_id: "s", tool_name: "t", operations: ["invoke"], constraints: [{ type: "path_prefix", value: "/é" }] };
  const capability = core.canonicalize({
    id: "smoke", issuer: key, subject: key, issued_at: 0, expires_at: 2n ** 64n - 1n,
    scope: { grants: [grant] }, signature: "06".repeat(64),
  });
  const crypto = { sha256: () => "", verify: () => true };
  return ["/é/a", "/b"].map((path) => {
    const request = { server_id: "s", tool_name: "t", agent_id: key, arguments: { path } };
    const result = core.evaluateWithFullFloor({ request, capability, trustedIssuers: [key], clock: () => 1, crypto });
    return result.code ?? result.verdict;
  }).join();
}`;
