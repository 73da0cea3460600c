// A tenant made from the shell's source, in the test's own process. Nothing runs until it is asked to.

import { hashOfCall } from "../../../shell/action/call.ts";
import { propose } from "../../../shell/action/propose.ts";
import { decide } from "../../../shell/approval/decide.ts";
import { Database } from "../../../shell/store/database.ts";
import { SyncSigner } from "../../../shell/store/signer.ts";
import { Tenant } from "../../../shell/tenant.ts";
import { agent, grant, issuer, mint, NOW, sha256 } from "../tokens.ts";
import { sqliteStorage } from "./sqlite.ts";

export const usd = (units) => ({ units, currency: "USD" });

/** For any tool of the server `s`. */
export const anyTool = (constraints, fields) => grant(constraints, { tool_name: "*", ...fields });

export function emptyDatabase() {
  const database = new Database(sqliteStorage());
  database.create("unit");
  database.migrate();
  return database;
}

/** Every row of every table. */
export function dumpOf(database) {
  const tables = database.all("SELECT name FROM sqlite_master WHERE type = 'table'");
  return Object.fromEntries(
    tables.map(({ name }) => [name, database.all(`SELECT * FROM ${name}`)]),
  );
}

/** With one agent, the approvers alice and bob, and a tool that answers with `tool.answer`. */
export function inProcessTenant({
  guards = [],
  admissionHook,
  quorum = 1,
  idempotent = true,
} = {}) {
  const time = { now: NOW };
  const tool = { answer: () => Response.json({}) };
  const variables = { UNIT__TOOL: { fetch: async () => tool.answer() } };
  const options = { guards, admissionHook, clock: () => time.now };
  const tenant = new Tenant(emptyDatabase(), variables, options);
  tenant.settings.setDocument("policy", {
    trustedIssuers: [issuer.hex],
    review_routes: { default: { approvers: ["alice", "bob"], quorum } },
  });
  const operations = {
    t: { risk: "low" },
    pay: { risk: "low", amount: { field: "amount", currency: "USD" } },
    refund: { risk: "high" },
  };
  const actuator = { type: "http", url: "http://127.0.0.1", binding: "UNIT__TOOL", idempotent };
  tenant.settings.setDocument("catalog", { actuators: { s: { ...actuator, operations } } });

  const addKey = (registration) => tenant.keys.add(registration).key;
  const capability = JSON.stringify(mint({ scope: { grants: [anyTool()] } }));
  const bot = addKey({ role: "agent", name: "bot", subject: agent.hex, capability });
  const [alice, bob] = ["alice", "bob"].map((name) => {
    const seed = sha256(name);
    return addKey({ role: "approver", name, seed, public_key: new SyncSigner(seed).publicKey });
  });
  const unscheduled = { ...tenant, scheduler: { follow: (action) => action } };
  let serial = 0;
  return {
    ...{ tenant, time, tool, addKey, bot, alice, bob },
    propose(tool_name, args = {}, more = {}) {
      const { key = bot, server_id = "s", governed_intent, ...credentials } = more;
      const call = { server_id, tool_name, arguments: args, governed_intent };
      return propose(
        tenant,
        key,
        { call, request_id: `r${serial++}`, credentials },
        hashOfCall(call),
      );
    },
    approve: ({ id }, key = alice) => decide(unscheduled, key, id, "approved", {}),
    reject: ({ id }, key = alice) => decide(unscheduled, key, id, "rejected", {}),
  };
}
