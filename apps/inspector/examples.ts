// Signed in the page when they are asked for, so that none goes stale and no key is shipped.

import {
  delegate,
  generateKey,
  issue,
  type Policy,
  type Scope,
} from "../../adapters/browser/public.ts";
import { systemClock } from "../../host/kernel/index.ts";
import type { Fields } from "./fields.ts";
import { pretty } from "./format.ts";

const path = { under: "/workspace", except: [".env", ".git"] };
const READ = { tools: ["read_file", "stat"], arguments: { path } };

export const DELEGABLE: Policy = { delegable: true, servers: { fs: [READ] } };

// A child states only what it narrows: its parent's rules still hold.
export const READ_DOCS: Policy = {
  servers: { fs: [{ tools: "read_file", arguments: { path: { under: "/workspace/docs" } } }] },
};

const WORKSPACE: Policy = {
  servers: {
    fs: [
      READ,
      { tools: "write_file", arguments: { path, content: {} }, max_invocations: 20 },
      { tools: "delete_file", deny: true },
    ],
    web: [{ tools: "fetch", arguments: { url: { url: "https://*.example.com" } } }],
  },
};

const REFUNDS: Policy = {
  servers: {
    payments: [
      { tools: "refund", arguments: { amount: { max: 100 } } },
      { tools: "refund", arguments: { amount: { max: 5000 } }, ask: true },
    ],
  },
};

const SHELL_DECIDES: Policy = {
  servers: {
    payments: [
      {
        tools: "refund",
        arguments: "any",
        constraints: [{ type: "require_approval_above", value: { threshold_units: 5000 } }],
      },
    ],
  },
};

/** As Chio writes it. Its child repeats the constraints, and adds its own beside them. */
function chioScope(operations: ("invoke" | "delegate")[], ...prefixes: string[]): Scope {
  const constraints = prefixes.map((value) => ({ type: "path_prefix", value }) as const);
  return { grants: [{ server_id: "fs", tool_name: "read_file", operations, constraints }] };
}

export function reading(path: string): Fields {
  return { server: "fs", tool: "read_file", arguments: pretty({ path }) };
}

function refunding(amount: number): Fields {
  return { server: "payments", tool: "refund", arguments: pretty({ amount }) };
}

/** A token that lasts an hour, and was signed `age` seconds ago. */
async function signed(granted: { policy: Policy } | { scope: Scope }, age = 1200) {
  const [issuer, agent] = await Promise.all([generateKey(), generateKey()]);
  const token = await issue({
    key: issuer.privateKey,
    subject: agent.publicKey,
    ...granted,
    clock: () => systemClock() - age,
  });
  return { issuer, agent, fields: { token, issuers: issuer.publicKey } };
}

async function example(policy: Policy, call: Fields, age?: number): Promise<Fields> {
  return { ...(await signed({ policy }, age)).fields, ...call };
}

export const EXAMPLES: Readonly<Record<string, () => Promise<Fields>>> = {
  Covered: () => example(WORKSPACE, reading("/workspace/notes.txt")),
  Expired: () => example(WORKSPACE, reading("/workspace/notes.txt"), 6000),
  "Wrong path": () => example(WORKSPACE, reading("/workspace/../etc/passwd")),
  "Asks first": () => example(REFUNDS, refunding(2500)),
  async Delegated() {
    const { agent, fields } = await signed({ policy: DELEGABLE });
    const token = await delegate({
      parent: fields.token,
      key: agent.privateKey,
      subject: (await generateKey()).publicKey,
      policy: READ_DOCS,
      ttl: 900,
    });
    return { ...fields, token, ...reading("/workspace/docs/plan.md") };
  },
  "Needs the shell": () => example(SHELL_DECIDES, refunding(12_000)),
  async "Chio's child"() {
    const { issuer, agent, fields } = await signed({
      scope: chioScope(["invoke", "delegate"], "/workspace"),
    });
    const token = await delegate({
      parent: fields.token,
      key: agent.privateKey,
      issuerKey: issuer.privateKey,
      subject: (await generateKey()).publicKey,
      scope: chioScope(["invoke"], "/workspace", "/workspace/docs"),
      share: 2500,
    });
    return { ...fields, token, parent: fields.token, ...reading("/workspace/docs/plan.md") };
  },
};
