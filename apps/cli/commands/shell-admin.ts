import { required, type Values } from "../command.ts";
import { readJsonFlag, readKeysFlag, readText } from "../input.ts";
import { shellCommand } from "./shell-command.ts";

const ADMIN = "/v1/admin";

const AGENT_FLAGS = {
  subject: { takes: "<key|file>", help: "An agent's public key; default: its token's subject" },
  capability: { takes: "<file>", help: "An agent's default token" },
  parent: { takes: "<file>", help: "That token's parent, if it is delegated" },
  model: { takes: "<id>", help: "The model that an agent runs on" },
  "safety-tier": { takes: "<tier>", help: "That model's: low, standard, high or restricted" },
  root: { takes: "<path>", repeats: true, help: "A folder that an agent's file tools stay in" },
} as const;

async function agentMembers(flags: Values<typeof AGENT_FLAGS>): Promise<object> {
  const { subject, capability, parent, model, "safety-tier": safety_tier, root } = flags;
  return {
    subject: subject && (await readKeysFlag([subject], "subject")),
    capability: capability && (await readText(capability)),
    parent: parent && (await readText(parent)),
    model: (model ?? safety_tier) && { model_id: required(model, "model"), safety_tier },
    filesystem_roots: root,
  };
}

const keyPath = (id: string): string => `${ADMIN}/keys/${encodeURIComponent(id)}`;

export const ADMIN_COMMANDS = [
  shellCommand({
    name: "status",
    summary: "Show the tenant's public key, its hashes and whether it is stopped",
    ask: (shell) => shell.request("GET", "/v1/status"),
  }),
  ...["policy", "catalog"].map((name) =>
    shellCommand({
      name,
      summary: `Show the ${name}, or replace it`,
      flags: {
        set: { takes: "<file>", help: `The new ${name}. Actions still held are then denied` },
      },
      example: `--set ${name}.json`,
      async ask(shell, { set }) {
        if (set === undefined) return shell.request("GET", `${ADMIN}/${name}`);
        return shell.request("PUT", `${ADMIN}/${name}`, await readJsonFlag(`@${set}`, "set"));
      },
    }),
  ),
  shellCommand({
    name: "keys",
    summary: "List the keys",
    ask: (shell) => shell.request("GET", `${ADMIN}/keys`),
  }),
  shellCommand({
    name: "add-key",
    summary: "Make a key, and print it this once",
    operand: "name",
    flags: {
      role: { takes: "<role>", help: "agent, approver or admin" },
      ...AGENT_FLAGS,
      "public-key": {
        takes: "<key|file>",
        help: "For an approver who keeps their own signing key",
      },
    },
    example: "support --role agent --capability token.json",
    async ask(shell, flags, name) {
      const own = flags["public-key"];
      return shell.request("POST", `${ADMIN}/keys`, {
        name,
        role: required(flags.role, "role"),
        ...(await agentMembers(flags)),
        public_key: own && (await readKeysFlag([own], "public-key")),
      });
    },
  }),
  shellCommand({
    name: "update-key",
    summary: "Change an agent key's registration, such as its default token",
    operand: "key id",
    flags: AGENT_FLAGS,
    example: "key_5f1d2c3b4a596877 --capability token.json",
    ask: async (shell, flags, id) => shell.request("PATCH", keyPath(id), await agentMembers(flags)),
  }),
  shellCommand({
    name: "remove-key",
    summary: "Remove a key. What it proposed and has not yet run will not run",
    operand: "key id",
    example: "key_5f1d2c3b4a596877",
    ask: (shell, _, id) => shell.request("DELETE", keyPath(id)),
  }),
  shellCommand({
    name: "revoke",
    summary: "Revoke a token, and all that were delegated from it, for good",
    operand: "token id",
    example: "cap-6c1f0e",
    ask: (shell, _, id) => shell.request("POST", `${ADMIN}/revocations`, { capability_id: id }),
  }),
  shellCommand({
    name: "budget",
    summary: "Show what a token's grants have spent or hold",
    operand: "token id",
    example: "cap-6c1f0e",
    ask: (shell, _, id) =>
      shell.request("GET", `${ADMIN}/budgets?capability_id=${encodeURIComponent(id)}`),
  }),
  shellCommand({
    name: "stop",
    summary: "Deny every new call, and what is approved and not yet sent. Held actions stay held",
    flags: { reason: { takes: "<text>", help: "Shown by status" } },
    ask: (shell, { reason }) => shell.request("POST", `${ADMIN}/stop`, { reason }),
  }),
  shellCommand({
    name: "resume",
    summary: "Lift the stop, and the integrity latch",
    ask: (shell) => shell.request("POST", `${ADMIN}/resume`),
  }),
];
