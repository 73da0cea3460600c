// `capgate init --openapi`, as a user runs it, on documents of growing size.

import { execFileSync } from "node:child_process";
import { stringify } from "yaml";
import { times } from "./job.js";
import { median, printTable, round3 } from "./measure.js";

const USAGE = `data:text/javascript,process.on("exit", () => process.stdout.write("\\n" + JSON.stringify(process.resourceUsage())))`;

/** Four operations for each resource. The first hundred resources have the tag `first`. */
function documentOf(resources) {
  const [paths, schemas] = [{}, {}];
  for (let at = 0; at < resources; at++) {
    const field = (serial) => [
      `field_${at}_${serial}`,
      { type: "string", description: "What this member holds. ".repeat(8) },
    ];
    const parent = { $ref: `#/components/schemas/R${at >> 1}` };
    schemas[`R${at}`] = { properties: { ...Object.fromEntries(times(8, field)), parent } };
    const content = { "application/json": { schema: { $ref: `#/components/schemas/R${at}` } } };
    const tags = [at < 100 ? "first" : "other"];
    paths[`/r${at}/{id}`] = { get: { tags }, put: { tags, requestBody: { content } } };
    paths[`/r${at}/{id}:cancel`] = { get: { tags } };
    paths[`/r${at}/export`] = { get: { tags: ["export"] } };
  }
  return { openapi: "3.1.0", paths, components: { schemas } };
}

function usageOf(input, flags) {
  const args = ["--import", USAGE, "dist/cli.js", "init", "--openapi", "-", ...flags];
  const output = execFileSync(process.execPath, args, { input, stdio: "pipe", maxBuffer: 2 ** 24 });
  return JSON.parse(`${output}`.split("\n").at(-1));
}

export default function benchOpenApi() {
  const rows = [5, 50, 500, 2000, 8000].flatMap((resources) => {
    const document = documentOf(resources);
    const flags = resources > 500 ? ["--tag", "first"] : [];
    const texts = {
      JSON: JSON.stringify(document),
      YAML: stringify(document, { aliasDuplicateObjects: false }),
    };
    return Object.entries(texts).map(([format, text]) => {
      const runs = times(3, () => usageOf(text, flags));
      return [
        `${resources * 4} in ${format}${flags.length > 0 ? ", with `--tag`" : ""}`,
        round3(text.length / 1e6),
        round3(median(runs.map((run) => run.userCPUTime + run.systemCPUTime)) / 1e6),
        Math.round(median(runs.map(({ maxRSS }) => maxRSS)) / 1024),
      ];
    });
  });
  printTable(
    `capgate init --openapi, in Node ${process.versions.node}.`,
    ["Operations", "Document, MB", "CPU, s", "Peak memory, MiB"],
    rows,
  );
}
