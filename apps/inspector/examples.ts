// Signed in the page when they are asked for, so that none goes stale and no key is shipped.

import {
  type Constraint,
  delegate,
  generateKey,
  issue,
  type ToolGrant,
} from "../../adapters/browser/public.ts";
import { systemClock } from "../../host/kernel/index.ts";
import type { Fields } from "./fields.ts";
import { pretty } from "./format.ts";

function grant(tool: string, constraint: Constraint, more?: Partial<ToolGrant>): ToolGrant {
  const [server_id = "", tool_name = ""] = tool.split("/");
  return { server_id, tool_name, operations: ["invoke"], constraints: [constraint], ...more };
}

const under = (value: string): Constraint => ({ type: "path_prefix", value });

export const READ = grant("fs/read_file", under("/workspace"), {
  operations: ["invoke", "delegate"],
});
// A child repeats its parent's constraints, and adds its own beside them.
export const READ_DOCS = grant("fs/read_file", under("/workspace"), {
  constraints: [under("/workspace"), under("/workspace/docs")],
});
const WRITE = grant("fs/write_file", under("/workspace/out"), { max_invocations: 20 });
const FETCH = grant("web/fetch", { type: "domain_glob", value: "*.example.com" });
const REFUND = grant("payments/refund", {
  type: "require_approval_above",
  value: { threshold_units: 5000 },
});

export function reading(path: string): Fields {
  return { server: "fs", tool: "read_file", arguments: pretty({ path }) };
}

/** A token that lasts an hour, and was signed `age` seconds ago. */
async function signed(grants: ToolGrant[], age = 1200) {
  const [issuer, agent] = await Promise.all([generateKey(), generateKey()]);
  const token = await issue({
    key: issuer.privateKey,
    subject: agent.publicKey,
    scope: { grants },
    clock: () => systemClock() - age,
  });
  return { issuer, agent, fields: { token, issuers: issuer.publicKey } };
}

async function workspace(path: string, age?: number): Promise<Fields> {
  return { ...(await signed([READ, WRITE, FETCH], age)).fields, ...reading(path) };
}

export const EXAMPLES: Readonly<Record<string, () => Promise<Fields>>> = {
  Covered: () => workspace("/workspace/notes.txt"),
  Expired: () => workspace("/workspace/notes.txt", 6000),
  "Wrong path": () => workspace("/workspace/../etc/passwd"),
  async Delegated() {
    const { issuer, agent, fields } = await signed([READ, WRITE]);
    const token = await delegate({
      parent: fields.token,
      key: agent.privateKey,
      issuerKey: issuer.privateKey,
      subject: (await generateKey()).publicKey,
      scope: { grants: [READ_DOCS] },
      share: 2500,
    });
    return { ...fields, token, parent: fields.token, ...reading("/workspace/docs/plan.md") };
  },
  async "Needs the shell"() {
    const call = { server: "payments", tool: "refund", arguments: pretty({ amount: 12_000 }) };
    return { ...(await signed([REFUND])).fields, ...call };
  },
};
