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
import { EXIT, Misuse, required } from "../command.ts";
import { readJsonFlag, readKeyFile, readText } from "../input.ts";
import { shellCommand } from "./shell-command.ts";

const EXAMPLE_ID = "act_01a2c4e6f8a0b1c2d3e4f5a6b7c8d9e0";

function exitCode({ status }: Action): number {
  if (!isSettled(status)) return EXIT.pending;
  return status === "executed" ? EXIT.ok : EXIT.no;
}

/** This refusal is an answer, with a result to print. */
function alreadyExecuted(error: unknown): { readonly error: object } {
  if (!(error instanceof ShellError && error.earlier)) throw error;
  return { error: { code: error.code, message: error.message, ...error.earlier } };
}

async function tokenFor(
  shell: ShellClient,
  id: string,
  file: string,
  isApproval: boolean,
): Promise<ApprovalToken> {
  const key = await readKeyFile(file);
  const { proposal } = await shell.get(id);
  if (proposal === null) throw new Misuse("the action was never held");
  return await signApproval({ key, proposal, decision: isApproval ? "approved" : "denied" });
}

export const ACTION_COMMANDS = [
  shellCommand({
    name: "submit",
    summary: "Submit a call, as an agent",
    operand: "actuator/operation",
    flags: {
      args: { takes: "<json|@file|->", help: "The parameters; default {}" },
      "request-id": { takes: "<id>", help: "The same id never runs the call again" },
      join: { help: "In place of a request id: joins an identical call" },
      capability: { takes: "<file>", help: "The token; default: the key's" },
      parent: { takes: "<file>", help: "Its parent, if it is delegated" },
      "proof-key": { takes: "<file>", help: "The subject's private key, to sign a DPoP proof" },
      intent: { takes: "<json|@file|->", help: "A governed intent" },
      risk: { takes: "<level>", help: "Raises the catalog's risk" },
      wait: { help: "Wait through any approval for the outcome" },
    },
    notes: "Exits with 0 if it ran, 3 if it is held or still running, and 1 otherwise.",
    example: `demo/pay --args '{"amount":500}' --request-id invoice-81`,
    async ask(shell, flags, target) {
      const [, actuator, operation] = /^([^/]+)\/(.+)$/.exec(target) ?? [];
      if (!actuator || !operation) throw new Misuse("expected <actuator/operation>");
      if (flags.join && (flags.wait || flags["request-id"]))
        throw new Misuse("--join goes with neither --request-id nor --wait");
      const call = {
        actuator,
        operation,
        parameters: await readJsonFlag(flags.args ?? "{}", "args"),
      };
      const capability = flags.capability && (await readText(flags.capability));
      const key = flags["proof-key"] && (await readKeyFile(flags["proof-key"]));
      const submission = {
        ...call,
        request_id: flags.join ? undefined : required(flags["request-id"], "request-id"),
        join: flags.join,
        capability,
        parent: flags.parent && (await readText(flags.parent)),
        dpop_proof:
          key && (await signProof({ key, call, capability: required(capability, "capability") })),
        governed_intent: (flags.intent && (await readJsonFlag(flags.intent, "intent"))) as
          | Intent
          | undefined,
        risk: flags.risk as Risk | undefined,
      };
      return shell[flags.wait ? "run" : "submit"](submission).catch(alreadyExecuted);
    },
    exitCode: (answer) => ("error" in answer ? EXIT.no : exitCode(answer)),
  }),
  shellCommand({
    name: "list",
    summary: "List actions, as an approver",
    flags: {
      status: { takes: "<status>", help: "Such as pending_approval; default: all" },
      after: { takes: "<id>", help: "The next of the page before" },
    },
    example: "--status pending_approval",
    ask: (shell, { status, after }) => shell.list({ status: status as Status | undefined, after }),
  }),
  shellCommand({
    name: "show",
    summary: "Show an action, with its call and its trace",
    operand: "action id",
    example: EXAMPLE_ID,
    ask: (shell, _, id) => shell.get(id),
  }),
  ...(["approve", "reject"] as const).map((name) =>
    shellCommand({
      name,
      summary: name === "approve" ? "Approve a held action" : "Reject a held action, for good",
      operand: "action id",
      flags: {
        note: { takes: "<text>", help: "Goes into the trace, where the agent can read it" },
        "signing-key": { takes: "<file>", help: "Your private key, if you keep your own" },
      },
      example: `${EXAMPLE_ID} --note 'checked with the customer'`,
      async ask(shell, { note, "signing-key": file }, id) {
        const token = file ? await tokenFor(shell, id, file, name === "approve") : undefined;
        return shell[name](id, { note, token });
      },
      exitCode: (action) => (name === "reject" ? EXIT.ok : exitCode(action)),
    }),
  ),
  shellCommand({
    name: "export",
    summary: "Print an action's audit export, for verify-audit",
    operand: "action id",
    example: `${EXAMPLE_ID} > audit.json`,
    ask: (shell, _, id) => shell.auditExport(id),
  }),
];
