import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** A page's code blocks in one language, without the indentation that a list gives them. */
export const blocksOf = (page, language) =>
  [...readFileSync(page, "utf8").matchAll(/^( *)```(\w+)\n(.*?)^\1```/gms)]
    .filter(([, , tag]) => tag === language)
    .map(([, indent, , code]) => code.replace(new RegExp(`^${indent}`, "gm"), ""));

/** Keeps wrangler off the network. */
export const WRANGLER_ENV = {
  ...process.env,
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_HIDE_BANNER: "true",
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
};

/** Runs with `given` as globals. A line that ends in a comment holding JSON must give that value. */
export function runExample(example, given) {
  const withClaims = example.replace(
    /^const (?:\{ )?(\w+)(?: \})? = (?:(?!^const ).)*?; \/\/ (true|null|"\w+")$/gms,
    (statement, name, value) => `${statement}\nassert.equal(${name}, ${value});`,
  );
  const input = `import assert from "node:assert/strict"; Object.assign(globalThis, ${JSON.stringify(given)});\n${withClaims}`;
  execFileSync(process.execPath, ["--input-type=module"], { input });
}
