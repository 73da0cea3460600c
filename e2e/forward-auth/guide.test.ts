// Follows docs/guides/gate-behind-a-reverse-proxy.md, once for each proxy.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { shownAs } from "../docs/host-guides.ts";
import { blocksOf } from "../support/examples.ts";
import { runPage, useStartedProject } from "../support/manual.ts";
import { exampleOf, FILES, lacks, startProxy } from "./proxies.ts";

const GUIDE = "docs/guides/gate-behind-a-reverse-proxy.md";
const [config, traefik] = blocksOf(GUIDE, "yaml");
const [start, calls] = blocksOf(GUIDE, "sh");
const project = useStartedProject();

test("the guide's files are the examples", () => {
  expect(config).toBe(readFileSync("examples/proxies/capgate.yaml", "utf8"));
  expect([...blocksOf(GUIDE, "nginx"), ...blocksOf(GUIDE, "caddyfile"), traefik]).toEqual(
    ["nginx", "caddy", "traefik"].map(exampleOf),
  );
});

for (const name of Object.keys(FILES))
  test.skipIf(lacks(name))(`behind ${name}`, async () => {
    const api = createServer(({ method, url }, reply) => reply.end(`the API ran ${method} ${url}`));
    await once(api.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => api.close().closeAllConnections());

    const upstream = name === "caddy" ? `upstream: http://127.0.0.1:${api.address().port}` : "";
    project.write("capgate.yaml", config.replace("nginx", name) + upstream);
    const { cwd, env } = project;
    const script = `exec ${start.trim().replace("npx --no ", "")} --port 0 --store counts`;
    const gate = spawn("sh", ["-c", script], { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
    onTestFinished(() => gate.kill("SIGKILL") && once(gate, "exit"));
    const [note] = await once(gate.stderr, "data");
    const [, port] = new RegExp(`answering ${name} at http://127.0.0.1:(\\d+)`).exec(note);

    const proxy = await startProxy(name, { gate: port, api: api.address().port });
    onTestFinished(proxy.stop);
    const printed = await project.sh(calls.replaceAll("8000", proxy.port));
    expect(printed).toMatch(shownAs(blocksOf(GUIDE, "text")[0]));
  });

test.each([
  ["nginx", "mcp: { path: /mcp }", "mcp needs mcpServers"],
  ["nginx", "mediator: https://shell.example", "give forwardAuth or mediator"],
  ["envoy", "mcpServers: { s: { command: node } }", "a gate for Envoy serves nothing else"],
])("serve does not start for %s with %s", async (name, line, cause) => {
  project.write("capgate.yaml", config.replace("nginx", name) + line);
  await expect(project.sh(`${start.trim()} --port 0 --store counts`)).rejects.toThrow(cause);
});

test("the reference's gate", () => {
  const asks = `const uri = "/file?path=/workspace/a";
    const headers = { "x-chio-capability": token, "x-capgate-original": "GET " + uri };
    const yes = await gate.fetch(new Request("http://gate/v1/forward-auth?uri=" + uri, { headers }));
    assert.equal(yes.status, 200);`;
  runPage("docs/reference/forward-auth.md", "", asks);
});
