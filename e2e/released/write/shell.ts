// Three tenants' databases, and what the release's API answers about them.

import { signProof } from "capgate/shell/client";
import { Response } from "miniflare";
import * as tokens from "../../support/tokens.ts";
import { ADMIN_SECRET } from "../fixtures.ts";
import { startShell } from "../shell.ts";

const { agent, constraint, delegable, delegate, grant, issuer, keyNamed, NOW, sha256 } = tokens;
const usd = (units) => ({ units, currency: "USD" });
const tokenFor = (id, constraints, limits) =>
  tokens.mint({
    id,
    scope: { grants: [grant(constraints, { server_id: "*", tool_name: "*", ...limits })] },
  });

const AWS_KEY = `AKIA${"A".repeat(16)}`;
const CAPS = { max_invocations: 4, max_cost_per_invocation: usd(100), max_total_cost: usd(1000) };
const OPERATIONS = {
  note: { risk: "low" },
  pay: { risk: "low", amount: { field: "amount", currency: "USD" } },
  refund: { risk: "high" },
};
const actuator = (binding, more) => ({
  type: "http",
  url: "https://tools.example/{operation}",
  binding,
  operations: OPERATIONS,
  ...more,
});

export async function shellFiles(checkout) {
  const shell = await startShell(checkout);
  try {
    await shell.setTime("old", NOW);
    const tenants = {
      old: await fillOld(shell),
      stopped: await fillStopped(shell),
      busy: await fillBusy(shell),
    };
    const files = { "_directory.sql": await dump(shell, "_directory") };
    const known = { time: NOW + 60 };
    for (const [name, tenant] of Object.entries(tenants)) {
      if (name !== "old") files[`${name}.answers.jsonl`] = await answers(shell, tenant);
      files[`${name}.sql`] = await dump(shell, name);
      known[name] = tenant.known;
    }
    return { ...files, "known.json": known };
  } finally {
    await shell.stop();
  }
}

/** `known` gathers what the tenant's users would have kept: keys, tokens and actions' ids. */
async function newTenant(shell, name, policy, actuators) {
  const operator = shell.client(ADMIN_SECRET, name);
  const admin = (method, path, body) => operator.request(method, `/v1/admin/${path}`, body);
  await admin("PUT", "policy", { trustedIssuers: [issuer.hex], ...policy });
  await admin("PUT", "catalog", { actuators });
  const known = { keys: {}, tokens: {}, actions: {} };
  async function addKey(role, keyName, more) {
    const { id, key } = await admin("POST", "keys", { role, name: keyName, ...more });
    known.keys[keyName] = key;
    return Object.assign(shell.client(key), { id });
  }
  await addKey("admin", "root");
  const alice = await addKey("approver", "alice");
  const bot = await addKey("agent", "bot", {
    subject: agent.hex,
    capability: tokenFor("default"),
    model: { model_id: "a-model", safety_tier: "standard" },
    filesystem_roots: ["/workspace"],
  });
  async function submit(label, tool, parameters, { by = bot, ...more } = {}) {
    const [server, operation] = tool.split("/");
    const body = { actuator: server, operation, parameters, ...more };
    const action = await by.request("POST", "/v1/actions", {
      request_id: more.join ? undefined : label,
      ...body,
    });
    known.actions[label] = action.id;
    if (more.capability?.id) known.tokens[more.capability.id] = more.capability;
    return action.id;
  }
  return { admin, addKey, submit, alice, known };
}

/** Later versions treat some of its actions in a new way, so its answers are not kept. */
async function fillOld(shell) {
  const policy = { review_routes: { default: { approvers: ["alice", "bob", "carol"] } } };
  const tenant = await newTenant(shell, "old", policy, { s: actuator("OLD__TOOLS") });
  const { admin, addKey, submit, alice } = tenant;
  for (const name of ["bob", "carol"]) await addKey("approver", name);
  await alice.approve(await submit("uncollected", "s/refund", { amount: 1 }, { join: true }));
  await alice.reject(await submit("rejected", "s/refund", { amount: 2 }), { note: "not ours" });
  await submit("held", "s/refund", { amount: 3 });
  const capability = tokenFor("revoked", [], { max_invocations: 5 });
  await submit("revoked", "s/refund", { amount: 4 }, { capability });
  await admin("POST", "revocations", { capability_id: "revoked" });
  return tenant;
}

async function fillStopped(shell) {
  const tenant = await newTenant(shell, "stopped", {}, {});
  await tenant.admin("POST", "stop", { reason: "a drill" });
  await tenant.submit("stopped", "s/note", {});
  return tenant;
}

/** Has an action in every status, and a row in every table. */
async function fillBusy(shell) {
  const binding = "BUSY__TOOLS";
  const policy = {
    opaqueArguments: { "s/note": ["text"] },
    guards: { egress_allowlist: { allow: ["*.example.com"] } },
    review_routes: {
      default: { approvers: ["alice"] },
      brief: { approvers: ["alice"], timeout_seconds: 30 },
      pair: {
        approvers: ["alice", "bob"],
        quorum: 2,
        webhook: { url: "https://hooks.example/hook", binding },
      },
    },
  };
  const routed = (review_route) => ({ ...OPERATIONS.pay, risk: "high", review_route });
  const tenant = await newTenant(shell, "busy", policy, {
    s: actuator(binding, {
      headers: { authorization: { secret: "BUSY__AUTH" } },
      operations: {
        ...OPERATIONS,
        read_file: OPERATIONS.note,
        write_file: OPERATIONS.note,
        wire: routed("pair"),
        rush: routed("brief"),
      },
    }),
    safe: actuator(binding, { idempotent: true }),
    mcp: actuator(binding, { type: "mcp", url: "https://tools.example/mcp" }),
  });
  const { admin, addKey, submit, alice, known } = tenant;
  await addKey("approver", "bob", { public_key: keyNamed("bob").hex });
  const helper = await addKey("agent", "helper", { subject: delegate.hex });
  await admin("DELETE", `keys/${(await addKey("agent", "removed", { subject: agent.hex })).id}`);

  // No JavaScript value is written as these numbers are.
  const parameters = '{"id":18446744073709551615,"ratio":500.0,"text":"it\'s\\n naïve 🙂"}';
  const exact = `{"actuator":"s","operation":"note","request_id":"exact","parameters":${parameters}}`;
  known.actions.exact = JSON.parse((await shell.ask(known.keys.bot, "/v1/actions", exact)).text).id;

  const capped = { capability: tokenFor("capped", [], CAPS) };
  await submit("paid", "s/pay", { amount: 70 }, capped);
  await submit("guarded", "s/read_file", { path: "/workspace/.env" });
  await submit("leaky", "s/write_file", { path: "/workspace/a", content: `key ${AWS_KEY}` });
  await submit("unreadable", "s/note", {}, { capability: "not a token" });
  await alice.approve(await submit("approved", "s/refund", { amount: 1 }), { note: "checked" });
  await alice.reject(await submit("rejected", "s/refund", { amount: 2 }), { note: "not ours" });
  await submit("expired", "s/rush", { amount: 3 });

  known.tokens.revoked = tokenFor("revoked");
  await admin("POST", "revocations", { capability_id: "revoked" });

  const capability = tokenFor("proved", [], { dpop_required: true });
  const call = { actuator: "s", operation: "note", parameters: {} };
  known.proof = await signProof({ key: `seed:${sha256("agent")}`, capability, call });
  await submit("proved", "s/note", {}, { capability, dpop_proof: known.proof });

  const threshold = { threshold: usd(100), approval_budget_id: "b", approval_budget_epoch: 1 };
  const cumulative = constraint("require_cumulative_approval_above", threshold);
  const summed = { capability: tokenFor("summed", [cumulative]) };
  await submit("below threshold", "s/pay", { amount: 60 }, summed);
  await submit("above threshold", "s/pay", { amount: 50 }, summed);

  const scopeOf = (make) => ({ grants: [make([], { tool_name: "note" })] });
  const parent = tokens.mintParent({ scope: scopeOf(delegable) });
  const child = (id) =>
    tokens.mintChild(parent, { id, scope: scopeOf(grant), budget_share_bps: 6000 });
  await submit("delegated", "s/note", {}, { by: helper, capability: child("child"), parent });
  known.tokens.sibling = child("sibling");

  shell.tool.answer = () => new Response("out of order", { status: 500 });
  await submit("failed", "s/note", {});

  await shell.setTime("busy", NOW + 60);
  await alice.approve(await submit("half approved", "s/wire", { amount: 80 }, capped));

  // A call is stored as queued until it is sent, which for MCP is after the handshake.
  shell.tool.answer = ({ path }) =>
    path === "/note" ? new Response(null, { status: 503 }) : new Promise(() => undefined);
  await Promise.all([
    submit("queued", "mcp/note", {}),
    submit("in flight", "s/pay", { amount: 90 }, capped),
    submit("in flight, idempotent", "safe/pay", { amount: 5 }),
    submit("to be retried", "safe/note", {}),
  ]);
  return tenant;
}

/** A line for each request. The body is put in as it came, so that its numbers stay exact. */
async function answers(shell, { known }) {
  const budgets = Object.keys(known.tokens).map((id) => `budgets?capability_id=${id}`);
  const requests = [
    ...Object.keys(known.keys).map((as) => [as, "status"]),
    ...["policy", "catalog", "keys", "revocations", ...budgets].map((at) => [
      "root",
      `admin/${at}`,
    ]),
    ["alice", "actions"],
    ["alice", "actions?status=pending_approval"],
    ...Object.values(known.actions).flatMap((id) => [
      ["alice", `actions/${id}`],
      ["alice", `actions/${id}/audit-export`],
    ]),
  ];
  let lines = "";
  for (const [as, route] of requests) {
    const { status, text } = await shell.ask(known.keys[as], `/v1/${route}`);
    lines += `{"as":"${as}","path":"/v1/${route}","status":${status},"body":${text}}\n`;
  }
  return lines;
}

async function dump(shell, name) {
  const query =
    "SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB '_*' AND sql NOTNULL";
  let text = "-- The keys in this database were made for the tests alone.\n";
  for (const { type, name: table, sql } of await shell.sql(name, query)) {
    text += `${sql};\n`;
    if (type !== "table") continue;
    const columns = await shell.sql(name, `PRAGMA table_info(${table})`);
    const values = columns.map((column) => `quote(${column.name})`).join(" || ', ' || ");
    for (const { row } of await shell.sql(name, `SELECT ${values} AS row FROM ${table}`))
      text += `INSERT INTO ${table} VALUES (${row});\n`;
  }
  return text;
}
