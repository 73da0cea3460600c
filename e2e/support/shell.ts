import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createShellClient } from "capgate/shell";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { serveWorkers, shellFrom } from "../../build/workerd.ts";
import { agent, grant, issuer, mint } from "./tokens.ts";

export const ADMIN_SECRET = "an-admin-secret-of-at-least-32-characters";

export const OPERATIONS = {
  t: { risk: "low" },
  pay: { risk: "low", amount: { field: "amount", currency: "USD" }, seller_field: "to" },
  refund: { risk: "high" },
};

let serial = 0;

/** A token of its own id, and so with budgets of its own, for any tool of the server `s`. */
export function tokenWith(constraints = [], fields = {}) {
  return tokenOf(grant(constraints, { tool_name: "*", ...fields }));
}

export const tokenOf = (...grants) => mint({ id: `token-${serial++}`, scope: { grants } });

export const usd = (units) => ({ units, currency: "USD" });

/** Stands for providers, webhooks and whatever a guard asks. It notes each request. */
export async function startTool() {
  const tool = {
    reset: () => Object.assign(tool, { seen: [], answer: ({ body }) => ({ body }) }),
    /** Answers nothing on this path until the returned function is called. */
    stall(path) {
      const { answer } = tool;
      let release;
      const released = new Promise((resolve) => {
        release = resolve;
      });
      tool.answer = (seen) => (seen.path === path ? released : answer(seen));
      return (reply = { body: "{}" }) => release(reply);
    },
  };
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const seen = { method: request.method, path: request.url, headers: request.headers, body };
    tool.seen.push(seen);
    const reply = await tool.answer(seen);
    if (reply.hangUp) response.destroy();
    else response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  tool.url = `http://127.0.0.1:${server.address().port}`;
  tool.close = () => server.close().closeAllConnections();
  return tool.reset();
}

/** A tenant with one actuator `s`, one agent, and the approvers alice, bob and carol. */
export async function setUpTenant(url, toolUrl, options = {}) {
  const { name = `t${serial++}`, policy, actuator, actuators, route, registration } = options;
  const operator = createShellClient({ url, key: ADMIN_SECRET, tenant: name });
  const admin = (method, path, body) => operator.request(method, `/v1/admin/${path}`, body);
  const addKey = async (body) => {
    const { id, key } = await admin("POST", "keys", body);
    return Object.assign(createShellClient({ url, key }), { id, key });
  };
  const documents = {
    policy: {
      trustedIssuers: [issuer.hex],
      review_routes: { default: { approvers: ["alice", "bob", "carol"], ...route } },
      ...policy,
    },
    catalog: {
      actuators: {
        s: { type: "http", url: `${toolUrl}/{operation}`, operations: OPERATIONS, ...actuator },
        ...actuators,
      },
    },
  };
  await admin("PUT", "policy", documents.policy);
  await admin("PUT", "catalog", documents.catalog);
  const capability = tokenWith();
  const [bot, alice, bob, carol] = await Promise.all([
    addKey({ role: "agent", name: "bot", subject: agent.hex, capability, ...registration }),
    ...["alice", "bob", "carol"].map((each) => addKey({ role: "approver", name: each })),
  ]);
  return {
    ...{ name, admin, addKey, bot, alice, bob, carol, capability, ...documents },
    status: await bot.request("GET", "/v1/status"),
    submit: (operation, parameters = {}, more = {}) =>
      bot.submit({ actuator: "s", operation, parameters, ...more }),
    /** Reaches into the test Worker. */
    inside: async (body) =>
      (await fetch(`${url}/test/${name}`, { method: "POST", body: JSON.stringify(body) })).json(),
  };
}

/** Runs the shell in workerd for a test file. `others` gives the Workers that go beside it. */
export function useShell({ others = () => [], ...options } = {}) {
  const shell = { log: "", tenant: (given) => setUpTenant(shell.url, shell.tool.url, given) };
  beforeAll(async () => {
    shell.tool = await startTool();
    const worker = shellFrom("e2e/support/shell/worker.ts", {
      ...options,
      bindings: { CAPGATE_ADMIN_KEY: ADMIN_SECRET, ...options.bindings },
    });
    shell.runtime = await serveWorkers(await Promise.all([worker, ...others()]), {
      handleRuntimeStdio(...streams) {
        for (const stream of streams) {
          stream.on("data", (chunk) => {
            shell.log += chunk;
          });
        }
      },
    });
    shell.url = (await shell.runtime.ready).origin;
  });
  beforeEach(() => void shell.tool.reset());
  afterAll(async () => {
    shell.tool?.close();
    await shell.runtime?.dispose();
  });
  return shell;
}

/** The one blocking reason, or else the status. */
export async function outcome(action) {
  const { status, blocking_reasons } = await action;
  return blocking_reasons[0] ?? status;
}

export function tally(values) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
