import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { token } from "./cases.ts";
import { ROUTES } from "./notes-api.js";
import { trustedIssuers } from "./support.ts";

test.each([
  ["once the turn is over", "await new Promise(setImmediate); process.removeAllListeners('exit');"],
  ["at exit", ""],
])("in Node the default log has a line for each decision, %s", (_, before) => {
  const input = `
    import { capgate } from "capgate/hono";
    import { Hono } from "hono";
    const options = ${JSON.stringify({ trustedIssuers, routes: ROUTES })};
    const app = new Hono().use(capgate({ ...options, authorize: () => true })).get((c) => c.text("ran"));
    const headers = { "x-chio-capability": ${JSON.stringify(token)} };
    for (const path of ["/notes/1", "/notes/secret", "/%25s"]) await app.request(path, { headers });
    ${before} process.exit();`;
  const printed = execFileSync(process.execPath, ["--input-type=module"], {
    input,
    encoding: "utf8",
  });
  const lines = printed.trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line).outcome)).toEqual([
    "authorized",
    "denied",
    "refused",
  ]);
});
