import { execFileSync, execSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { blocksOf, WRANGLER_ENV } from "../support/examples.ts";
import { call, mint } from "../support/tokens.ts";
import { postEvaluate, startWorker } from "../support/worker.ts";

function scratch(onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), "capgate-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test("`npm start` serves the Worker, and its curl lines give the verdicts that it prints", async ({
  onTestFinished,
}) => {
  const state = scratch(onTestFinished);
  const env = { ...process.env, CAPGATE_STATE: state, CAPGATE_PORT: "0" };
  const server = spawn(process.execPath, ["--import", "tsx", "build/start.ts"], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => server.kill());
  let output = "";
  for await (const chunk of server.stdout.iterator({ destroyOnReturn: false })) {
    output += chunk;
    if (output.includes("is serving")) break;
  }

  const codes = ["capability_only", "out_of_scope"];
  expect([...output.matchAll(/"code": "(\w+)"/g)].map(([, code]) => code)).toEqual(codes);
  const answers = output.match(/^curl .*/gm).map((line) => JSON.parse(execSync(line)));
  expect(answers.map(({ code, status }) => code ?? status)).toEqual([...codes, "pending_approval"]);

  const { gate_url, token } = JSON.parse(readFileSync(join(state, "dev.json")));
  expect(gate_url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  const inReadme = blocksOf("README.md", "sh").find((block) => block.startsWith("curl"));
  const asked = inReadme.replace("http://127.0.0.1:8787", gate_url).replace(".capgate", state);
  expect(JSON.parse(execSync(asked)).code).toBe("out_of_scope");
  expect(await (await fetch(gate_url)).text()).toContain("<title>capgate inspector</title>");
  expect((await fetch(`${gate_url}/inspector.js`)).status).toBe(200);
  for (const [path, method] of [
    ["/", "POST"],
    ["/index", "GET"],
  ])
    expect((await (await fetch(gate_url + path, { method })).json()).error).toBe("not_found");
  expect(output).not.toContain(JSON.parse(token).signature);
  expect(statSync(join(state, "issuer.pem")).mode & 0o777).toBe(0o600);

  server.kill();
  await once(server, "exit");
  await expect.poll(() => fetch(gate_url).catch(() => "stopped")).toBe("stopped");
});

test("what wrangler would deploy runs, and trusts nobody", async ({ onTestFinished }) => {
  const out = scratch(onTestFinished);
  const printed = execFileSync(
    "node_modules/.bin/wrangler",
    ["deploy", "--dry-run", "--outdir", out],
    { env: WRANGLER_ENV, encoding: "utf8" },
  );
  expect(printed).toContain('env.CHIO_TRUSTED_ISSUERS ("[]")');

  const worker = await startWorker({ CHIO_TRUSTED_ISSUERS: "[]" }, join(out, "worker.js"));
  onTestFinished(worker.stop);
  const response = await postEvaluate(worker.url, { request: call(), capability: mint() });
  expect((await response.json()).code).toBe("untrusted_issuer");
});

test("`npm start` names a port that is taken", async ({ onTestFinished }) => {
  const holder = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void holder.close());
  await once(holder, "listening");
  const env = { ...process.env, CAPGATE_PORT: `${holder.address().port}` };
  const { status, stderr } = spawnSync(process.execPath, ["--import", "tsx", "build/start.ts"], {
    env,
    encoding: "utf8",
  });
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/^Cannot serve on port \d+; CAPGATE_PORT/),
  ]);
});
