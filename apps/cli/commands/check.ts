import { type Command, Option } from "commander";
import { isPlainObject } from "#core";
import { readPublicKey, readPublicKeys } from "../../../host/crypto/index.ts";
import { type Call, createKernel, type KernelOptions } from "../../../host/public.ts";
import { addCommand, type FlagsOf, JSON_OPTION, missing, repeatable } from "../command.ts";
import { EXIT, Misuse } from "../exit.ts";
import { nameOf, parseTime, readJsonFlag, readKeysFlag, readText } from "../input.ts";
import { describeDiagnostic, jsonLine, printError } from "../output.ts";
import { checkCalls, isVerdictName } from "./check-calls.ts";

export function addCheck(program: Command): void {
  defineCheck(program).action(async (file, flags) => {
    process.exitCode = await check(file, flags);
  });
}

function defineCheck(program: Command) {
  return addCommand(program, "check", {
    summary: "Say whether a token covers a call, and why not",
    notes:
      'Exits with 1 for deny, 2 for misuse and 3 for pending_approval. A pass authorizes nothing,\nso it is not 0 unless --expect asks for it. A line of --calls may have an "expect" of its own.',
    example: `capgate check token.json --trust issuer.pub --server fs --tool read_file --args '{"path":"/workspace/a"}'`,
  })
    .argument("<token file>")
    .addOption(
      repeatable(
        "--trust <key|file>",
        "A trusted issuer's public key. Default: CHIO_TRUSTED_ISSUERS",
      ),
    )
    .option("--server <id>", "The server that is called")
    .option("--tool <name>", "The tool that is called")
    .option("--args <json|@file>", "The call's arguments", "{}")
    .addOption(
      new Option(
        "--calls <file>",
        "In place of those three: one call on each line, as JSON",
      ).conflicts(["server", "tool", "args", "includeInputs"]),
    )
    .option("--agent <key|file>", "The caller's public key, which must be the token's subject")
    .option("--parent <file>", "The parent of a delegated token")
    .option("--at <time>", "Check at this time: Unix seconds, or 2027-01-31T12:00:00Z")
    .addOption(
      repeatable(
        "--opaque <server/tool:argument>",
        "An argument that is neither a path nor a host",
      ),
    )
    .option(
      "--options <json|@file>",
      "Other kernel options, such as cryptoFloor or opaqueArguments",
    )
    .option("--expect <verdict>", "deny or pending_approval: exit 0 if every verdict is that")
    .option(
      "--include-inputs",
      "Print JSON that can be replayed. It holds the token, so it is a credential",
    )
    .addOption(JSON_OPTION);
}

type Flags = FlagsOf<typeof defineCheck>;

/** Gives the exit code. */
async function check(file: string, flags: Flags): Promise<number> {
  const { expect, calls, json = false, includeInputs = false } = flags;
  if (expect !== undefined && !isVerdictName(expect))
    throw new Misuse("--expect takes deny or pending_approval");

  const kernel = createKernel(await kernelOptionsOf(flags));
  const token = await readText(file);
  const parent = flags.parent === undefined ? undefined : await readText(flags.parent);
  const agent_id =
    flags.agent === undefined
      ? undefined
      : readPublicKey(await readKeysFlag([flags.agent], "agent"), "--agent");
  const capability = await kernel.load(token, { parent });
  const { code, reason } = capability.problem ?? {};
  // A parent that is no token has the same code as one that is not this token's.
  const isParentDamaged =
    code === "invalid_parent" &&
    (await kernel.load(parent as string)).problem?.code === "malformed_token";
  const damage =
    code === "malformed_token" || isParentDamaged
      ? `${nameOf(isParentDamaged ? (flags.parent as string) : file)}: ${reason}`
      : undefined;
  if (damage !== undefined) {
    // An empty file, left by a failed `capgate issue`, would pass every test that expects a deny.
    if (expect !== undefined) throw new Misuse(damage);
    printError(damage);
  }

  if (calls !== undefined) {
    const { verdicts, met, missed } = await checkCalls(capability, calls, agent_id, json);
    if (damage !== undefined && met + missed > 0) return EXIT.misuse;
    if (missed > 0) return EXIT.no;
    return verdicts.size === 0 ? EXIT.ok : exitCode(verdicts, expect);
  }

  const call: Call = {
    server_id: flags.server ?? missing("--server"),
    tool_name: flags.tool ?? missing("--tool"),
    arguments: await readJsonFlag(flags.args, "args"),
    agent_id,
    parent,
  };
  const diagnostic = await kernel.explain(token, call, { includeInputs });
  console.log(json || includeInputs ? jsonLine(diagnostic) : describeDiagnostic(diagnostic));
  return exitCode(new Set([diagnostic.verdict.verdict]), expect);
}

function exitCode(verdicts: ReadonlySet<string>, expected: string | undefined): number {
  if (expected !== undefined && verdicts.size === 1 && verdicts.has(expected)) return EXIT.ok;
  return verdicts.has("deny") ? EXIT.no : EXIT.pending;
}

async function kernelOptionsOf(flags: Flags): Promise<KernelOptions> {
  const options = await readJsonFlag(flags.options ?? "{}", "options");
  if (!isPlainObject(options) || "trustedIssuers" in options)
    throw new Misuse("--options takes a JSON object; trusted issuers go in --trust");

  const variable = process.env.CHIO_TRUSTED_ISSUERS;
  const trustedIssuers =
    flags.trust === undefined && variable
      ? readPublicKeys(variable, "CHIO_TRUSTED_ISSUERS")
      : await readKeysFlag(flags.trust ?? missing("--trust"), "trust");
  const now = flags.at === undefined ? undefined : parseTime(flags.at, "at");
  if (flags.opaque && "opaqueArguments" in options)
    throw new Misuse("--opaque does not go with opaqueArguments in --options");
  return {
    ...(flags.opaque && { opaqueArguments: opaqueArgumentsOf(flags.opaque) }),
    ...options,
    ...(now !== undefined && { clock: () => now }),
    trustedIssuers,
  };
}

function opaqueArgumentsOf(values: readonly string[]): Record<string, string[]> {
  const opaque: Record<string, string[]> = {};
  for (const value of values) {
    const [, tool, name] = /^(.+\/.+):([^:]+)$/.exec(value) ?? [];
    if (tool === undefined || name === undefined)
      throw new Misuse("--opaque takes server/tool:argument, such as fs/write_file:content");
    opaque[tool] = [...(opaque[tool] ?? []), name];
  }
  return opaque;
}
