// Takes one of a coding agent's tool calls through the pipeline.

import { homedir } from "node:os";
import { InputError, messageOf, readClock, type Scope, type ToolGrant, toolsOf } from "#core";
import { backend } from "#platform";
import type { Authority } from "../../../host/authority/contract.ts";
import { kernelParts } from "../../../host/gate/caller.ts";
import type { Authorized, Stopped } from "../../../host/gate/outcome.ts";
import { decideCall } from "../../../host/gate/pipeline.ts";
import type { Pipeline } from "../../../host/gate/pipeline-input.ts";
import type { Call } from "../../../host/kernel/call.ts";
import { createChecker } from "../../../host/kernel/kernel.ts";
import { bindingOf, signBinding } from "../../../host/kernel/proof.ts";
import { installedFiles } from "../disk/known-files.ts";
import { onThisDisk } from "../disk/on-this-disk.ts";
import { Reading } from "../disk/reading.ts";
import { stateFolder } from "../disk/state-folder.ts";
import { DiskView } from "../disk/view.ts";
import type { WriteLine } from "../proxy/line-file.ts";
import { recordLine } from "../proxy/record-line.ts";
import { needsProofs, newRunKey, selfSigned } from "../proxy/run-key.ts";
import { sessionAuthority } from "./authority.ts";
import { fileUseOf, onlyReads, runsCommands } from "./built-in.ts";
import type { Members, ToolEvent } from "./event.ts";
import { HOST_NAMES, HostFiles } from "./host-files.ts";
import { AGENT, grantsOn, namesOf } from "./names.ts";
import { asRecorded, withFullFolders } from "./operands.ts";
import { ofThePolicy, whyAsked, whyStopped } from "./reasons.ts";
import { Search } from "./search.ts";
import { LEADS_ELSEWHERE, workingFolderRefusal } from "./working-folder.ts";

export interface HookOptions {
  readonly policy: { readonly file: string; readonly scope: Scope };
  /** The folder in which the session started. */
  readonly project: string;
  /** Further files and folders that no call may change. */
  readonly protect: readonly string[];
  readonly record: { readonly file: string; readonly write: WriteLine } | undefined;
}

export type HookAnswer =
  | { readonly outcome: "deny"; readonly reason: string }
  /** With `input`, the tool has to be given that in place of its own. */
  | { readonly outcome: "pass"; readonly input: Members | undefined }
  | { readonly outcome: "ask"; readonly input: Members | undefined; readonly reason: string };

/** @throws whatever keeps it from deciding, which has to block the call too. */
export async function decideToolUse(event: ToolEvent, options: HookOptions): Promise<HookAnswer> {
  const { policy, project, record } = options;
  const names = namesOf(event, policy.scope.grants ?? []);
  const grants = grantsOn(names, policy.scope.grants ?? []);
  const isBuiltIn = names.server_id === AGENT;
  const file = isBuiltIn ? fileUseOf(event, grants, project) : undefined;
  const call: Call = { ...names, arguments: file?.arguments ?? event.input };
  const reading = new Reading(new DiskView(), project, homedir());
  const search =
    file && event.tool === "Grep"
      ? new Search(file.path, file.arguments.path as string, project, event.cwd, reading)
      : undefined;

  // A file tool's path is spelt from the project, a command runs in `cwd`, and a server may use either.
  const bases = file ? [project] : isBuiltIn ? [event.cwd] : [project, event.cwd];
  const isCommand = isBuiltIn && runsCommands(event.tool);
  const use = { isBuiltIn, isCommand, bases, reading, search };
  // Other tools' grants are slow to sign, and do not matter to a tool that is granted by its name.
  const isGrantedByName = grants.some(
    (grant) => grant.operations.length > 0 && toolsOf(grant).includes(names.tool_name),
  );
  const written = isGrantedByName ? grants : (policy.scope.grants ?? []);

  async function decideBy(some: readonly ToolGrant[]): Promise<Attempt> {
    const signed = isCommand ? withFullFolders(some, project) : some;
    const authority = authorityOn(event, options, use, some);
    const { decision, caller } = await decideUnder({ grants: [...signed] }, authority, call);
    const index = "matched_grant_index" in decision.verdict && decision.verdict.matched_grant_index;
    const grant = some.find((_, at) => at === index);
    const attempt = { decision, caller, signed, grant, isFallback: some !== written };
    if (decision.mayRun || decision.refusal?.code !== LEADS_ELSEWHERE.code) return attempt;
    // That entry covers the command only as it is written. Another may cover it wherever it leads.
    const others = some.filter((each) => each !== grant);
    const next = others.length > 0 ? await decideBy(others) : undefined;
    return next && next.decision.outcome !== "denied" ? next : attempt;
  }
  const { decision, caller, signed, grant, isFallback } = await decideBy(written);

  // What a link, a count or a `cd` stopped must not be learnt, and no policy's test could show it.
  if (decision.outcome === "denied") record?.write(recordLine(call, "deny"));
  if (!decision.mayRun)
    return { outcome: "deny", reason: whyStopped(decision, caller, call, policy.scope) };
  const asks = decision.verdict.unenforced.includes("approval");
  if (record && !isFallback) {
    const recorded = isCommand ? asRecorded(call, grant as ToolGrant, project) : call;
    record.write(recordLine(recorded, asks ? "ask" : undefined));
  }
  const glob = search?.glob(event.input.glob);
  const input = glob ? { ...event.input, glob } : undefined;
  if (!asks) return { outcome: "pass", input };
  const why = isFallback ? LEADS_ELSEWHERE.message : whyAsked(call, signed);
  return { outcome: "ask", input, reason: `capgate asks: ${why}.` };
}

interface Attempt extends Awaited<ReturnType<typeof decideUnder>> {
  readonly signed: readonly ToolGrant[];
  /** The one that covers the call, as the policy has it. */
  readonly grant: ToolGrant | undefined;
  /** Whether a better entry was passed over, on account of the working folder. */
  readonly isFallback: boolean;
}

interface Use {
  readonly isBuiltIn: boolean;
  readonly isCommand: boolean;
  /** Where the call's relative paths may start. */
  readonly bases: readonly string[];
  readonly reading: Reading;
  readonly search: Search | undefined;
}

function authorityOn(
  event: ToolEvent,
  { policy, project, protect, record }: HookOptions,
  { isBuiltIn, isCommand, bases, reading, search }: Use,
  grants: readonly ToolGrant[],
): Authority {
  const host = new HostFiles([project, event.cwd]);
  const isReadOnly = isBuiltIn && onlyReads(event);
  const own = [policy.file, ...protect, stateFolder(), ...installedFiles()];
  const programs = () => [...host.programs(), ...process.argv.slice(0, 2)];
  const files = isReadOnly ? [] : [...own, ...host.definitions(), ...(isCommand ? [] : programs())];
  const allSecrets = [...host.secrets(), ...(record ? [record.file] : [])];
  const secrets = search?.without(allSecrets) ?? allSecrets;

  const session = sessionAuthority(event, policy.file, grants);
  const hasMoved = isCommand && event.cwd !== project;
  const decide: Authority["decide"] = (question, evidence) =>
    (hasMoved ? workingFolderRefusal(question, evidence, event.cwd, reading) : undefined) ??
    search?.withoutExcepted(evidence) ??
    session.decide(question, evidence);
  // Nothing says where an MCP server runs, so each is taken to share our disk.
  const address = { command: "", args: [], cwd: bases[0] as string };
  return onThisDisk(
    { ...session, decide },
    {
      localServer: () => address,
      roots: () => bases,
      protectedFiles: () => files,
      protectedNames: HOST_NAMES,
      secretFiles: () => secrets,
      isReadOnly: () => isReadOnly || undefined,
    },
  );
}

/** Signs the policy with a key that never leaves this process, as the proxy does. */
async function decideUnder(scope: Scope, authorize: Authority, call: Call) {
  const key = await newRunKey();
  const gate = {
    ...kernelParts(createChecker(backend, { trustedIssuers: [key.publicKey] })),
    authorize,
    enforces: [],
    authorizeTimeoutMs: 0,
    log: () => undefined,
    sendsOnlyText: true,
  } satisfies Pipeline<unknown>;
  const token = await Promise.resolve(selfSigned(key, scope, "policy").token()).catch((error) => {
    throw new InputError(ofThePolicy(messageOf(error)));
  });
  const caller = await gate.identify(token, {});
  const { verified } = caller;
  const binding = verified && needsProofs(verified) && bindingOf(backend, verified.token, call);
  const meta = binding
    ? { chioDpopProof: await signBinding(key, binding, readClock(gate.clock)) }
    : {};
  const exchange = { gate, caller, header: () => undefined, context: {} };
  // With no mediator, no decision is a mediated one.
  return { caller, decision: (await decideCall(exchange, call, { meta })) as Authorized | Stopped };
}
