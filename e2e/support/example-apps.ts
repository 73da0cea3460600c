// The tests of a copy of examples/, which are the same for today's and for a release's.

import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { beforeAll, expect, test } from "vitest";
import { serveWorkers, workerFrom } from "../../build/workerd.ts";
import { launchChromium, serveFiles } from "./browser.ts";
import { canonical, constraint, grant, issuer, mintGrants } from "./tokens.ts";

export const token = canonical(
  mintGrants(
    grant([constraint("path_prefix", "/workspace")], { server_id: "files", tool_name: "read" }),
  ),
);
export const variables = { CHIO_TRUSTED_ISSUERS: JSON.stringify([issuer.hex]) };

/** Stands for installing these of our dev dependencies in `folder`. */
export function linkPackages(folder, ...names) {
  for (const name of names) {
    mkdirSync(dirname(join(folder, "node_modules", name)), { recursive: true });
    symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name));
  }
}

/** `folder` holds the examples, and `capgate` can be imported there. */
export function testExamples(folder) {
  const inFolder = (...names) => join(folder, ...names);
  const run = (command, args, env) =>
    execFileSync(command, args, {
      cwd: folder,
      encoding: "utf8",
      env: { PATH: process.env.PATH, ...env },
    });
  beforeAll(() => linkPackages(folder, "hono", "@modelcontextprotocol/server"));

  test("the Vite page greys out what is not covered", async ({ onTestFinished }) => {
    run(resolve("node_modules/.bin/vite"), ["build", "vite"]);
    const names = readdirSync(inFolder("vite/dist"), { recursive: true }).filter((name) =>
      name.includes("."),
    );
    const site = await serveFiles(
      Object.fromEntries(
        names.map((name) => [`/${name}`, readFileSync(inFolder("vite/dist", name))]),
      ),
    );
    onTestFinished(site.close);
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.goto(site.origin);
    await page.getByText("Read the notes").click();
    expect(await page.getByText("Read the passwords").isDisabled()).toBe(true);
  });

  async function serveExample(name, onTestFinished) {
    const worker = await workerFrom(inFolder(name, "worker.js"), { bindings: variables });
    const runtime = await serveWorkers([worker], {
      handleRuntimeStdio: (...streams) => streams.map((stream) => stream.resume()),
    });
    onTestFinished(() => runtime.dispose());
    return (await runtime.ready).origin;
  }

  const headers = { "x-chio-capability": token };

  test("the Hono Worker runs only what is covered", async ({ onTestFinished }) => {
    const origin = await serveExample("hono", onTestFinished);
    expect(await (await fetch(`${origin}/read?path=/workspace/a`, { headers })).text()).toBe(
      "read /workspace/a\n",
    );
    expect((await fetch(`${origin}/read?path=/etc/passwd`, { headers })).status).toBe(403);
    expect((await fetch(`${origin}/health`)).status).toBe(200);
  });

  test("the MCP server lists and runs only what is covered", async ({ onTestFinished }) => {
    const url = new URL("/mcp", await serveExample("mcp", onTestFinished));
    const client = new Client({ name: "test", version: "1.0.0" });
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
    onTestFinished(() => client.close());
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["read"]);
    const calling = (name) => client.callTool({ name, arguments: { path: "/workspace/a" } });
    expect((await calling("read")).content[0].text).toBe("read /workspace/a");
    expect((await calling("delete")).isError).toBe(true);
  });

  test("the Lambda handler runs only what is covered", () => {
    const statusFor = (path) => {
      const event = {
        version: "2.0",
        rawPath: "/read",
        rawQueryString: `path=${path}`,
        headers,
        requestContext: { http: { method: "GET" } },
      };
      const script = `const { handler } = await import("./lambda/node/app.js"); console.log((await handler(${JSON.stringify(event)}, {})).statusCode);`;
      return run(process.execPath, ["--input-type=module", "-e", script], variables)
        .trim()
        .split("\n")
        .at(-1);
    };
    expect([statusFor("/workspace/a"), statusFor("/etc/passwd")]).toEqual(["200", "403"]);
  });
}
