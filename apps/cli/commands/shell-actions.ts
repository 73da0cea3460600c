import type { Command } from "commander";
import {
  type Action,
  type ApprovalToken,
  type Intent,
  isSettled,
  type Risk,
  type ShellClient,
  type Status,
} from "../../../host/shell-client/index.ts";
import { ShellError, signApproval, signProof } from "../../../host/shell-client/public.ts";
import { type FlagsOf, missing } from "../command.ts";
import { EXIT, Misuse } from "../exit.ts";
import { readJsonFlag, readKeyFile, readText } from "../input.ts";
import { addShellCommand, ask } from "./shell-command.ts";

const EXAMPLE_ID = "act_01a2c4e6f8a0b1c2d3e4f5a6b7c8d9e0";

export function addActionCommands(group: Command): void {
  defineSubmit(group).action((target, flags) =>
    ask(
      flags,
      (shell) => submit(shell, target, flags),
      (answer) => ("error" in answer ? EXIT.no : exitCode(answer)),
    ),
  );

  addShellCommand(group, "list", {
    summary: "List actions, as an approver",
    example: "--status pending_approval",
  })
    .option("--status <status>", "Such as pending_approval. Default: all")
    .option("--after <id>", "The next of the page before")
    .action(({ status, after, ...flags }) =>
      ask(flags, (shell) => shell.list({ status: status as Status | undefined, after })),
    );

  addShellCommand(group, "show", {
    summary: "Show an action, with its call and its trace",
    example: EXAMPLE_ID,
  })
    .argument("<action id>")
    .action((id, flags) => ask(flags, (shell) => shell.get(id)));

  addDecision(group, "approve", "Approve a held action");
  addDecision(group, "reject", "Reject a held action, for good");

  addShellCommand(group, "export", {
    summary: "Print an action's audit export, for verify-audit",
    example: `${EXAMPLE_ID} > audit.json`,
  })
    .argument("<action id>")
    .action((id, flags) => ask(flags, (shell) => shell.auditExport(id)));
}

function exitCode({ status }: Action): number {
  if (!isSettled(status)) return EXIT.pending;
  return status === "executed" ? EXIT.ok : EXIT.no;
}

function defineSubmit(group: Command) {
  return addShellCommand(group, "submit", {
    summary: "Submit a call, as an agent",
    notes: "Exits with 0 if it ran, 3 if it is held or still running, and 1 otherwise.",
    example: `demo/pay --args '{"amount":500}' --request-id invoice-81`,
  })
    .argument("<actuator/operation>")
    .option("--args <json|@file|->", "The parameters", "{}")
    .option("--request-id <id>", "The same id never runs the call again")
    .option("--join", "In place of a request id: joins an identical call")
    .option("--capability <file>", "The token. Default: the key's")
    .option("--parent <file>", "Its parent, if it is delegated")
    .option("--proof-key <file>", "The subject's private key, to sign a DPoP proof")
    .option("--intent <json|@file|->", "A governed intent")
    .option("--risk <level>", "Raises the catalog's risk")
    .option("--wait", "Wait through any approval for the outcome");
}

async function submit(
  shell: ShellClient,
  target: string,
  flags: FlagsOf<typeof defineSubmit>,
): Promise<Action | { readonly error: object }> {
  const [, actuator, operation] = /^([^/]+)\/(.+)$/.exec(target) ?? [];
  if (!actuator || !operation) throw new Misuse("expected <actuator/operation>");
  if (flags.join && (flags.wait || flags.requestId))
    throw new Misuse("--join goes with neither --request-id nor --wait");
  const call = { actuator, operation, parameters: await readJsonFlag(flags.args, "args") };
  const capability = flags.capability && (await readText(flags.capability));
  const key = flags.proofKey && (await readKeyFile(flags.proofKey));
  const submission = {
    ...call,
    request_id: flags.join ? undefined : (flags.requestId ?? missing("--request-id")),
    join: flags.join,
    capability,
    parent: flags.parent && (await readText(flags.parent)),
    dpop_proof:
      key && (await signProof({ key, call, capability: capability ?? missing("--capability") })),
    governed_intent: (flags.intent && (await readJsonFlag(flags.intent, "intent"))) as
      | Intent
      | undefined,
    risk: flags.risk as Risk | undefined,
  };
  return shell[flags.wait ? "run" : "submit"](submission).catch(alreadyExecuted);
}

/** This refusal is an answer, with a result to print. */
function alreadyExecuted(error: unknown): { readonly error: object } {
  if (!(error instanceof ShellError && error.earlier)) throw error;
  return { error: { code: error.code, message: error.message, ...error.earlier } };
}

function addDecision(group: Command, name: "approve" | "reject", summary: string): void {
  const isApproval = name === "approve";
  addShellCommand(group, name, {
    summary,
    example: `${EXAMPLE_ID} --note 'checked with the customer'`,
  })
    .argument("<action id>")
    .option("--note <text>", "Goes into the trace, where the agent can read it")
    .option("--signing-key <file>", "Your private key, if you keep your own")
    .action((id, { note, signingKey, ...flags }) =>
      ask(
        flags,
        async (shell) => {
          const token = signingKey
            ? await signDecision(shell, id, signingKey, isApproval)
            : undefined;
          return shell[name](id, { note, token });
        },
        (action) => (isApproval ? exitCode(action) : EXIT.ok),
      ),
    );
}

async function signDecision(
  shell: ShellClient,
  id: string,
  keyFile: string,
  isApproval: boolean,
): Promise<ApprovalToken> {
  const key = await readKeyFile(keyFile);
  const { proposal } = await shell.get(id);
  if (proposal === null) throw new Misuse("the action was never held");
  return await signApproval({ key, proposal, decision: isApproval ? "approved" : "denied" });
}
