// `npm start`: serves the Worker with a development key, and shows a pass and a deny.

import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { createSigner, generateKey, issue, type Policy, type Signer } from "../host/public.ts";
import { withInspector } from "./inspector.ts";
import { DEMO_TOOLS, developmentShell, writeSecret } from "./start-shell.ts";
import { serveWorkers, workerFrom } from "./workerd.ts";

const STATE = process.env.CAPGATE_STATE ?? ".capgate";
const PORT = Number(process.env.CAPGATE_PORT ?? 8787);
const SHELL_PORT = Number(process.env.CAPGATE_SHELL_PORT ?? (PORT === 0 ? 0 : PORT + 1));

const POLICY: Policy = {
  ttl: "7d",
  servers: {
    fs: [{ tools: "read_file", arguments: { path: { under: "/workspace" } } }],
    demo: [{ tools: DEMO_TOOLS, arguments: "any" }],
  },
};

async function developmentKey(name: string): Promise<Signer> {
  const file = `${STATE}/${name}.pem`;
  if (!existsSync(file)) writeFileSync(file, (await generateKey()).privateKey, { mode: 0o600 });
  return await createSigner(readFileSync(file, "utf8"));
}

async function developmentToken(key: Signer): Promise<string> {
  return await issue({
    key,
    subject: (await developmentKey("agent")).publicKey,
    policy: POLICY,
  });
}

async function show(title: string, gateUrl: string, token: string, path: string): Promise<void> {
  const body = JSON.stringify({
    request: { server_id: "fs", tool_name: "read_file", arguments: { path } },
  });
  const url = `${gateUrl}/v1/evaluate`;
  const response = await fetch(url, {
    method: "POST",
    headers: { "x-chio-capability": token },
    body,
  });
  console.log(`\n# ${title}\ncurl -s ${url} -H @${STATE}/token.header -d '${body}'`);
  console.log(JSON.stringify(await response.json(), null, 2));
}

/** workerd's own complaint is a stack trace. */
async function exitIfPortTaken(port: number): Promise<void> {
  const probe = createServer().listen(port, "127.0.0.1");
  await once(probe, "listening").catch((error: Error) => {
    console.error(`Cannot serve on port ${port}; CAPGATE_PORT chooses another. ${error.message}`);
    process.exit(1);
  });
  await once(probe.close(), "close");
}

for (const port of [PORT, SHELL_PORT]) await exitIfPortTaken(port);
mkdirSync(STATE, { recursive: true, mode: 0o700 });
const key = await developmentKey("issuer");
const shell = await developmentShell(STATE, SHELL_PORT);
// The key is trusted through this process's binding alone, never through a file that is deployed.
const gate = await workerFrom("dist/worker.js", {
  bindings: { CHIO_TRUSTED_ISSUERS: JSON.stringify([key.publicKey]) },
  serviceBindings: { MEDIATOR: "shell" },
});
const runtime = await serveWorkers([...withInspector(gate), ...shell.workers], {
  port: PORT,
  durableObjectsPersist: `${STATE}/shell`,
});

const gateUrl = (await runtime.ready).origin;
const token = await developmentToken(key);
const shellSettings = await shell.setUp(runtime, key.publicKey, token);
writeFileSync(`${STATE}/issuer.pub`, `${key.publicKey}\n`);
writeSecret(`${STATE}/dev-token.json`, token);
writeSecret(`${STATE}/token.header`, `X-Chio-Capability: ${token}`);
const settings = JSON.stringify({ gate_url: gateUrl, token, ...shellSettings }, null, 2);
writeSecret(`${STATE}/dev.json`, settings);

console.log(
  `${STATE}/dev-token.json lets fs/read_file read under /workspace. Its issuer is ${STATE}/issuer.pub.`,
);
await show(
  "Covered by the token, which is not yet an authorization",
  gateUrl,
  token,
  "/workspace/notes.txt",
);
await show("Not covered", gateUrl, token, "/etc/passwd");
console.log(`
# The shell runs demo/echo and demo/pay at once, and holds demo/refund for approval
curl -s ${shellSettings.shell_url}/v1/actions -H @${STATE}/agent.header -d '{"actuator":"demo","operation":"refund","parameters":{"amount":2500},"request_id":"first-try"}'
Approve it on ${shellSettings.shell_url} with the approver_key in ${STATE}/dev.json.`);
console.log(`\ncapgate is serving on ${gateUrl}. Ctrl-C stops it.`);

// npm passes a signal only to the shell that it runs this in, which dies without passing it on.
const parent = process.ppid;
setInterval(() => process.ppid === parent || process.exit(), 250).unref();
