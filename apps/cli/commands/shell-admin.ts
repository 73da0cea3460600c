import type { Command } from "commander";
import { type FlagsOf, missing, repeatable } from "../command.ts";
import { Misuse } from "../exit.ts";
import { readKeysFlag, readText } from "../input.ts";
import { readNames } from "./revoke-names.ts";
import { addShellCommand, ask } from "./shell-command.ts";
import { addDocumentCommands } from "./shell-documents.ts";

const ADMIN = "/v1/admin";
const EXAMPLE_KEY_ID = "key_5f1d2c3b4a596877";
const EXAMPLE_TOKEN_ID = "cap-6c1f0e";

export function addAdminCommands(group: Command): void {
  addConfigurationCommands(group);
  addKeyCommands(group);
  addTokenCommands(group);
  addStopCommands(group);
}

function addConfigurationCommands(group: Command): void {
  addShellCommand(group, "status", {
    summary: "Show the tenant's public key, its hashes and whether it is stopped",
  }).action((flags) => ask(flags, (shell) => shell.request("GET", "/v1/status")));
  addDocumentCommands(group);
}

function addKeyCommands(group: Command): void {
  const keyPath = (id: string): string => `${ADMIN}/keys/${encodeURIComponent(id)}`;

  addShellCommand(group, "keys", { summary: "List the keys" }).action((flags) =>
    ask(flags, (shell) => shell.request("GET", `${ADMIN}/keys`)),
  );

  addAgentCommand(group, "add-key", {
    summary: "Make a key, and print it this once",
    example: "support --role agent --capability token.json",
  })
    .argument("<name>")
    .requiredOption("--role <role>", "agent, approver or admin")
    .option("--public-key <key|file>", "For an approver who keeps their own signing key")
    .action((name, flags) =>
      ask(flags, async (shell) =>
        shell.request("POST", `${ADMIN}/keys`, {
          name,
          role: flags.role,
          ...(await agentMembers(flags)),
          public_key: flags.publicKey && (await readKeysFlag([flags.publicKey], "public-key")),
        }),
      ),
    );

  addAgentCommand(group, "update-key", {
    summary: "Change an agent key's registration, such as its default token",
    example: `${EXAMPLE_KEY_ID} --capability token.json`,
  })
    .argument("<key id>")
    .action((id, flags) =>
      ask(flags, async (shell) => shell.request("PATCH", keyPath(id), await agentMembers(flags))),
    );

  addShellCommand(group, "remove-key", {
    summary: "Remove a key. What it proposed and has not yet run will not run",
    example: EXAMPLE_KEY_ID,
  })
    .argument("<key id>")
    .action((id, flags) => ask(flags, (shell) => shell.request("DELETE", keyPath(id))));
}

/** A command with the options that register an agent. */
function addAgentCommand(...definition: Parameters<typeof addShellCommand>) {
  return addShellCommand(...definition)
    .option("--subject <key|file>", "An agent's public key. Default: its token's subject")
    .option("--capability <file>", "An agent's default token")
    .option("--parent <file>", "That token's parent, if it is delegated")
    .option("--model <id>", "The model that an agent runs on")
    .option("--safety-tier <tier>", "That model's: low, standard, high or restricted")
    .addOption(repeatable("--root <path>", "A folder that an agent's file tools stay in"));
}

async function agentMembers(flags: FlagsOf<typeof addAgentCommand>): Promise<object> {
  const { subject, capability, parent, model, safetyTier: safety_tier, root } = flags;
  return {
    subject: subject && (await readKeysFlag([subject], "subject")),
    capability: capability && (await readText(capability)),
    parent: parent && (await readText(parent)),
    model: (model ?? safety_tier) && { model_id: model ?? missing("--model"), safety_tier },
    filesystem_roots: root,
  };
}

function addTokenCommands(group: Command): void {
  addShellCommand(group, "revoke", {
    summary: "Revoke a token, and all that were delegated from it, for good",
    example: EXAMPLE_TOKEN_ID,
  })
    .argument("[token id]")
    .option("--token <file>", "In place of an id: the token in this file")
    .option("--subject <key|file>", "In place of an id: every token of this public key")
    .option("--id <id>", "An id, whatever it looks like")
    .action((word, { token, subject, id, ...flags }) =>
      ask(flags, async (shell) => {
        const [named, other] = await readNames(listOf(word), {
          token: listOf(token),
          subject: listOf(subject),
          id: listOf(id),
        });
        if (other) throw new Misuse("give one token or one subject");
        const { kind, name } = named ?? missing("a token id or --subject");
        const member = kind === "subject" ? "subject" : "capability_id";
        return shell.request("POST", `${ADMIN}/revocations`, { [member]: name });
      }),
    );

  addShellCommand(group, "budget", {
    summary: "Show what a token's grants have spent or hold",
    example: EXAMPLE_TOKEN_ID,
  })
    .argument("<token id>")
    .action((id, flags) =>
      ask(flags, (shell) =>
        shell.request("GET", `${ADMIN}/budgets?capability_id=${encodeURIComponent(id)}`),
      ),
    );
}

function addStopCommands(group: Command): void {
  addShellCommand(group, "stop", {
    summary: "Deny every new call, and what is approved and not yet sent. Held actions stay held",
  })
    .option("--reason <text>", "Shown by status")
    .action((flags) =>
      ask(flags, (shell) => shell.request("POST", `${ADMIN}/stop`, { reason: flags.reason })),
    );

  addShellCommand(group, "resume", { summary: "Lift the stop, and the integrity latch" }).action(
    (flags) => ask(flags, (shell) => shell.request("POST", `${ADMIN}/resume`)),
  );
}

function listOf(value: string | undefined): string[] {
  return value === undefined ? [] : [value];
}
