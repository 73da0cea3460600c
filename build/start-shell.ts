// The shell under `npm start`. Its database and its keys last from one start to the next.

import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { Miniflare } from "miniflare";
import { createShellClient } from "../host/shell-client/client.ts";
import { shellFrom, workerFrom } from "./workerd.ts";

const CENTS = { field: "amount", currency: "USD" };

const OPERATIONS = {
  echo: { risk: "low" },
  pay: { risk: "low", amount: CENTS },
  refund: { risk: "high", amount: CENTS },
};

export const DEMO_TOOLS = Object.keys(OPERATIONS);

const DEMO = {
  type: "http",
  url: "https://demo/{operation}",
  binding: "DEFAULT__DEMO",
  idempotent: true,
  rail_id: "demo",
  operations: OPERATIONS,
};

type Keys = Record<"agent" | "approver" | "admin", { id: string; key: string } | undefined>;

export function writeSecret(file: string, text: string): void {
  writeFileSync(file, `${text}\n`, { mode: 0o600 });
}

export async function developmentShell(state: string, port: number) {
  // Nothing stored depends on the admin secret, so each start has a new one.
  const secret = randomBytes(32).toString("hex");
  const workers = await Promise.all([
    shellFrom("dist/shell.js", {
      bindings: { CAPGATE_ADMIN_KEY: secret },
      serviceBindings: { DEFAULT__DEMO: "demo" },
      unsafeDirectSockets: [{ host: "127.0.0.1", port }],
    }),
    workerFrom("build/demo-worker.ts", { name: "demo" }),
  ]);

  async function setUp(runtime: Miniflare, issuer: string, capability: string) {
    const url = (await runtime.unsafeGetDirectURL("shell")).origin;
    const shell = createShellClient({ url, key: secret });
    const admin = <T>(method: string, path: string, body?: unknown) =>
      shell.request<T>(method, `/v1/admin/${path}`, body);

    // A policy or a catalog that the developer has changed is left alone, but for the issuer.
    const policy = await admin<{ trustedIssuers: unknown }>("GET", "policy");
    if (!JSON.stringify(policy.trustedIssuers).includes(issuer)) {
      await admin("PUT", "policy", {
        review_routes: { default: { approvers: ["approver"] } },
        ...policy,
        trustedIssuers: [policy.trustedIssuers, issuer].flat(),
      });
    }
    const { actuators } = await admin<{ actuators: object }>("GET", "catalog");
    if (Object.keys(actuators).length === 0)
      await admin("PUT", "catalog", { actuators: { demo: DEMO } });

    const file = `${state}/shell-keys.json`;
    const keys: Keys = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
    const live = (await admin<{ keys: { id: string }[] }>("GET", "keys")).keys.map(({ id }) => id);
    for (const role of ["agent", "approver", "admin"] as const) {
      const more = role === "agent" ? { capability, subject: null } : undefined;
      const id = keys[role]?.id ?? "";
      if (!live.includes(id))
        keys[role] = await admin("POST", "keys", { role, name: role, ...more });
      else if (more) await admin("PATCH", `keys/${id}`, more);
    }
    writeSecret(file, JSON.stringify(keys));
    writeSecret(`${state}/agent.header`, `Authorization: Bearer ${keys.agent?.key}`);
    const { kernel_key } = await shell.request<{ kernel_key: string }>("GET", "/v1/status");
    writeSecret(`${state}/shell.pub`, kernel_key);
    return {
      shell_url: url,
      agent_key: keys.agent?.key,
      approver_key: keys.approver?.key,
      admin_key: keys.admin?.key,
    };
  }

  return { workers, setUp };
}
