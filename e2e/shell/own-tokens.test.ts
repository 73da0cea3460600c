// Tokens that are issued and delegated from policies, against the shell in workerd.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { delegate, issue } from "capgate";
import { createShellAuthorizer, signProof, verifyAudit } from "capgate/shell";
import { createGate } from "capgate/worker";
import { describe, expect, onTestFinished, test } from "vitest";
import { outcome, tally, times, usd, useShell } from "../support/shell.ts";
import { agent, delegate as helper, issuer, keyNamed, stranger } from "../support/tokens.ts";
import { BEFORE_QUEUES } from "./earlier-schema.ts";

const shell = useShell();
const pem = ({ privateKey }) => privateKey.export({ format: "pem", type: "pkcs8" });
const onS = (entries, delegable) => ({ ttl: "1d", delegable, servers: { s: entries } });
const anyT = (terms) => [{ tools: "t", arguments: "any", ...terms }];

const tokenFor = (entries, delegable = false) =>
  issue({ key: pem(issuer), subject: agent.hex, policy: onS(entries, delegable) });

const childOf = (parent, subject, entries = anyT(), delegable = false) =>
  delegate({ parent, key: pem(agent), subject: subject.hex, policy: onS(entries, delegable) });

async function tenantWithHelper(options) {
  const tenant = await shell.tenant(options);
  const second = await tenant.addKey({ role: "agent", name: "helper", subject: helper.hex });
  return { ...tenant, second };
}

const T = { actuator: "s", operation: "t", parameters: {} };

test("the default guards pass ordinary calls under a policy, and still stop a real danger", async () => {
  const repo = { under: "/work" };
  const entries = [
    { tools: ["write_file", "edit_file", "search_files"], arguments: { path: repo, "*": {} } },
    { tools: ["git_checkout", "git_diff", "git_commit"], arguments: { repo_path: repo, "*": {} } },
  ];
  const operations = Object.fromEntries(
    entries.flatMap(({ tools }) => tools).map((tool) => [tool, { risk: "low" }]),
  );
  const registration = { capability: await tokenFor(entries) };
  const { submit } = await shell.tenant({ actuator: { operations }, registration });
  const ordinary = [
    ["write_file", { path: "/work/a", content: "/etc/passwd, ../x, ~/.ssh and https://a.example" }],
    ["edit_file", { path: "/work/.gitignore", edits: [{ oldText: "/dist", newText: "/.env" }] }],
    ["search_files", { path: "/work", pattern: "**/*.ts", excludePatterns: ["**/.env", "/a/**"] }],
    ["git_checkout", { repo_path: "/work", branch_name: "pass/fail-report" }],
    ["git_diff", { repo_path: "/work", target: "origin/main..HEAD" }],
    ["git_commit", { repo_path: "/work", message: "/api/users: see https://a.example/1" }],
  ];
  for (const call of ordinary) expect(await outcome(submit(...call))).toBe("executed");
  expect(await outcome(submit("write_file", { path: "/work/.env", content: "" }))).toContain(
    "forbidden-path",
  );
  expect(await outcome(submit("write_file", { path: "/srv/a", content: "" }))).toContain(
    ": path must be under /work",
  );
});

describe("a call whose grant has ask", () => {
  test("is held, and is approved, rejected or expires", async () => {
    const capability = await tokenFor(anyT({ ask: true }));
    const { submit, alice, inside } = await shell.tenant({ registration: { capability } });
    const [first, second, third] = await times(3, () => submit("t"));
    expect(first.checks.at(-1)).toEqual({
      name: "ask",
      passed: true,
      detail: `approval required: the token "${JSON.parse(capability).id}" allows this call only if a person agrees`,
    });
    expect(shell.tool.seen).toEqual([]);
    await inside({ restart: true });
    expect(await outcome(alice.approve(first.id))).toBe("executed");
    expect(await outcome(alice.reject(second.id))).toBe("approval rejected");
    await inside({ advance: 3600 });
    onTestFinished(() => inside({ advance: -3600 }));
    expect(await outcome(alice.get(third.id))).toBe("approval expired");
    expect(shell.tool.seen).toHaveLength(1);
  });

  test("is not given, by its request id, an action that nobody approved", async () => {
    const { submit } = await shell.tenant();
    const capability = await tokenFor(anyT({ ask: true }));
    await submit("t", {}, { request_id: "r" });
    await expect(submit("t", {}, { request_id: "r", capability })).rejects.toMatchObject({
      code: "not_covered",
      message: expect.stringContaining("asks for approval"),
    });
  });

  test("does not join such an action, but is held once, with one proof each time", async () => {
    const { submit, alice } = await shell.tenant();
    const capability = await tokenFor(anyT({ ask: true, dpop_required: true }));
    const answer = shell.tool.stall("/t");
    const running = submit("t", {}, { join: true });
    await expect.poll(() => shell.tool.seen).toHaveLength(1);
    const join = async () => {
      const dpop_proof = await signProof({ key: pem(agent), capability, call: T });
      return await submit("t", {}, { join: true, capability, dpop_proof });
    };
    const held = await join();
    expect(await outcome(held)).toBe("pending_approval");
    expect((await join()).id).toBe(held.id);
    answer();
    expect((await running).id).not.toBe(held.id);
    await alice.approve(held.id);
    expect(await join()).toMatchObject({ id: held.id, status: "executed" });
    expect(shell.tool.seen).toHaveLength(2);
  });

  test("passes a gate in front and one behind only when approved, with no enforces", async () => {
    const actuator = { url: `${shell.tool.url}/chio/tools/s/{operation}` };
    const { second, alice, status } = await tenantWithHelper({ actuator });
    const ran = [];
    const behindWith = (enforces) =>
      createGate({
        trustedIssuers: [status.kernel_key, issuer.hex],
        authorize: createShellAuthorizer({ shellKey: status.kernel_key }),
        upstream: () => Response.json(ran.push("t")),
        enforces,
        log: false,
      });
    const post = (gate, headers) =>
      gate.fetch(
        new Request("http://gate/chio/tools/s/t", { method: "POST", headers, body: "{}" }),
      );
    shell.tool.answer = async ({ headers }) => {
      const response = await post(behindWith(), headers);
      return { status: response.status, body: await response.text() };
    };
    const front = createGate({ trustedIssuers: [issuer.hex], mediator: shell.url, log: false });
    const headers = {
      "content-type": "application/json",
      "x-chio-capability": await childOf(await tokenFor(anyT({ ask: true }), true), helper),
      "x-capgate-agent-key": second.key,
    };

    for (const gate of [behindWith(), behindWith(["approval"])])
      expect((await post(gate, headers)).ok).toBe(false);
    const held = await post(front, headers);
    expect([held.status, ran]).toEqual([409, []]);
    await alice.approve(held.headers.get("x-capgate-action"));
    expect([(await post(front, headers)).status, ran]).toEqual([200, ["t"]]);
  });
});

describe("a token that its holder delegated", () => {
  test("of 40 racing calls from 5 children, exactly the root's 7 run, even if guards wait", async () => {
    const { addKey, admin } = await shell.tenant();
    const root = await tokenFor(anyT({ max_invocations: 7 }), true);
    const children = await times(5, async (n) => {
      const subject = keyNamed(`helper ${n}`);
      const capability = await childOf(root, subject, anyT({ max_invocations: 2 }));
      return await addKey({ role: "agent", name: `helper-${n}`, capability });
    });
    shell.tool.answer = () => ({ body: '{"verdict":"allow"}' });
    const parameters = { first: { ask: `${shell.tool.url}/guard` } };
    const actions = await times(40, (n) => children[n % 5].submit({ ...T, parameters }));
    expect(tally(actions.map(({ status }) => status))).toEqual({ executed: 7, denied: 33 });
    expect(tally(shell.tool.seen.map(({ path }) => path))).toEqual({ "/guard": 40, "/t": 7 });

    const executed = actions.filter(({ status }) => status === "executed");
    const counts = tally(executed.flatMap(({ chain }) => chain.map((each) => each.capability_id)));
    expect(Object.values(counts).filter((count) => count > 2)).toEqual([7]);
    for (const [id, invocations] of Object.entries(counts)) {
      const { budgets } = await admin("GET", `budgets?capability_id=${id}`);
      expect(budgets).toMatchObject([{ issuer: issuer.hex, invocations }]);
    }
  });

  test("is recorded with its root and its chain, and proven by the leaf's subject", async () => {
    const { second, status } = await tenantWithHelper();
    const root = await tokenFor(anyT({ dpop_required: true }), true);
    const capability = await childOf(root, helper);
    const rootsProof = await signProof({ key: pem(agent), capability: root, call: T });
    expect(await outcome(second.submit({ ...T, capability, dpop_proof: rootsProof }))).toContain(
      "agent_key is not the capability's subject",
    );
    const dpop_proof = await signProof({ key: pem(helper), capability, call: T });
    const action = await second.submit({ ...T, capability, dpop_proof });

    const chain = [
      { capability_id: JSON.parse(root).id, issuer_hex: issuer.hex, subject_hex: agent.hex },
      { capability_id: JSON.parse(capability).id, issuer_hex: agent.hex, subject_hex: helper.hex },
    ];
    const receipt = { capability_id: chain[0].capability_id, metadata: { chain } };
    expect(action).toMatchObject({ status: "executed", chain, receipt });
    const audit = await second.auditExport(action.id);
    expect(audit.events[0].data.chain).toEqual(chain);
    expect(verifyAudit(audit, status.kernel_key).verified).toBe(true);
  });

  test("ends, with its held call, when its holder's key is revoked", async () => {
    const { second, admin } = await tenantWithHelper();
    const capability = await childOf(await tokenFor(anyT({ ask: true }), true), helper);
    const held = await second.submit({ ...T, capability });
    await expect(admin("POST", "revocations", { subject: "junk" })).rejects.toThrow("/subject");
    await admin("POST", "revocations", { subject: stranger.hex });
    expect(await outcome(second.get(held.id))).toBe("pending_approval");
    await admin("POST", "revocations", { subject: agent.hex.toUpperCase() });
    expect(await outcome(second.get(held.id))).toBe(
      `delegation chain revoked at subject ${agent.hex}`,
    );
  });

  test("counts towards its root's cumulative threshold, through a gate", async () => {
    const { second } = await tenantWithHelper();
    const value = { threshold: usd(100), approval_budget_id: "b", approval_budget_epoch: 1 };
    const constraints = [{ type: "require_cumulative_approval_above", value }];
    const root = await tokenFor(anyT({ constraints }), true);
    const gate = createGate({ trustedIssuers: [issuer.hex], mediator: shell.url, log: false });
    async function pay(amount) {
      const headers = {
        "content-type": "application/json",
        "x-chio-capability": await childOf(root, helper),
        "x-capgate-agent-key": second.key,
      };
      const init = { method: "POST", headers, body: JSON.stringify({ amount }) };
      return (await gate.fetch(new Request("http://gate/chio/tools/s/t", init))).status;
    }
    expect([await pay(60), await pay(39), await pay(1)]).toEqual([200, 200, 409]);
  });

  test("gets an MCP handshake through a gate with the leaf's agent key, and not the root's", async () => {
    const { bot, second } = await tenantWithHelper();
    const token = await childOf(await tokenFor(anyT(), true), helper, anyT(), true);
    const gate = createGate({
      trustedIssuers: [issuer.hex],
      mediator: shell.url,
      mcp: { path: "/mcp", server_id: "s" },
      async upstream(request) {
        const { id, params } = await request.json();
        if (id === undefined) return new Response(null, { status: 202 });
        const result = { ...params, serverInfo: { name: "s", version: "1" } };
        return Response.json({ jsonrpc: "2.0", id, result });
      },
      log: false,
    });
    async function callWith({ key }) {
      const client = new Client({ name: "agent", version: "1.0.0" });
      onTestFinished(() => client.close());
      const headers = { "x-chio-capability": token, "x-capgate-agent-key": key };
      const fetch = (url, init) => gate.fetch(new Request(url, init));
      const options = { requestInit: { headers }, fetch };
      await client.connect(new StreamableHTTPClientTransport(new URL("http://gate/mcp"), options));
      return await client.callTool({ name: "t", arguments: {} });
    }
    expect((await callWith(second)).isError).toBeUndefined();
    await expect(callWith(bot)).rejects.toThrow();
    expect(shell.tool.seen).toHaveLength(1);
  });
});

test("a database of the second schema keeps its counts, and gives back what it held", async () => {
  const { submit, alice, admin, inside } = await shell.tenant();
  const scope = {
    grants: [{ server_id: "s", tool_name: "*", operations: ["invoke"], max_invocations: 2 }],
  };
  const capability = await issue({
    key: pem(issuer),
    subject: agent.hex,
    scope,
    id: "old",
    ttl: 600,
  });
  await submit("t", {}, { capability });
  const held = await submit("refund", {}, { capability });
  await inside({
    sql: `${BEFORE_QUEUES} DROP TABLE family_tokens; DROP TABLE budgets;
      CREATE TABLE budgets (capability_id, grant_index, invocations, cost);
      INSERT INTO budgets VALUES ('old', 0, 2, 0); UPDATE tenant SET schema_version = 2`,
  });
  await inside({ restart: true });
  expect(await outcome(submit("t", {}, { capability }))).toContain("budget exhausted");
  await alice.reject(held.id);
  expect((await admin("GET", "budgets?capability_id=old")).budgets).toEqual([
    { grant_index: 0, invocations: 1, cost: 0 },
  ]);
  expect(await outcome(submit("t", {}, { capability: await tokenFor(anyT()) }))).toBe("executed");
});
