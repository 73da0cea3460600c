import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

export const blocksOf = (page, language) =>
  [...readFileSync(page, "utf8").matchAll(/^```(\w+)\n(.*?)^```/gms)]
    .filter(([, tag]) => tag === language)
    .map(([, , code]) => code);

/** Runs with `given` as globals. A line that ends in a comment holding JSON must give that value. */
export function runExample(example, given) {
  const withClaims = example.replace(
    /^const (?:\{ )?(\w+)(?: \})? = (?:(?!^const ).)*?; \/\/ (true|null|"\w+")$/gms,
    (statement, name, value) => `${statement}\nassert.equal(${name}, ${value});`,
  );
  const input = `import assert from "node:assert/strict"; Object.assign(globalThis, ${JSON.stringify(given)});\n${withClaims}`;
  execFileSync(process.execPath, ["--input-type=module"], { input });
}
