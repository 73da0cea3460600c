import { isPlainObject } from "#core";
import { readPublicKey, readPublicKeys } from "../../../host/crypto/index.ts";
import { type Call, createKernel, type KernelOptions } from "../../../host/public.ts";
import { defineCommand, EXIT, JSON_FLAG, Misuse, required, type Values } from "../command.ts";
import { nameOf, parseTime, readJsonFlag, readKeysFlag, readText } from "../input.ts";
import { describeDiagnostic, jsonLine, visible } from "../output.ts";
import { checkCalls, isVerdictName } from "./check-calls.ts";

const FLAGS = {
  trust: {
    takes: "<key|file>",
    repeats: true,
    help: "A trusted issuer's public key. Default: CHIO_TRUSTED_ISSUERS",
  },
  server: { takes: "<id>", help: "The server that is called" },
  tool: { takes: "<name>", help: "The tool that is called" },
  args: { takes: "<json|@file>", help: "The call's arguments. Default: {}" },
  calls: { takes: "<file>", help: "In place of those three: one call on each line, as JSON" },
  agent: {
    takes: "<key|file>",
    help: "The caller's public key, which must be the token's subject",
  },
  parent: { takes: "<file>", help: "The parent of a delegated token" },
  at: { takes: "<time>", help: "Check at this time: Unix seconds, or 2027-01-31T12:00:00Z" },
  opaque: {
    takes: "<server/tool:argument>",
    repeats: true,
    help: "An argument that is neither a path nor a host",
  },
  options: {
    takes: "<json|@file>",
    help: "Other kernel options, such as cryptoFloor or opaqueArguments",
  },
  expect: { takes: "<verdict>", help: "deny or pending_approval: exit 0 if every verdict is that" },
  "include-inputs": {
    help: "Print JSON that can be replayed. It holds the token, so it is a credential",
  },
  ...JSON_FLAG,
} as const;

type Flags = Values<typeof FLAGS>;

export const check = defineCommand({
  name: "check",
  summary: "Say whether a token covers a call, and why not",
  operand: "token file",
  flags: FLAGS,
  notes:
    'Exits with 1 for deny, 2 for misuse and 3 for pending_approval. A pass authorizes nothing,\nso it is not 0 unless --expect asks for it. A line of --calls may have an "expect" of its own.',
  example: `capgate check token.json --trust issuer.pub --server fs --tool read_file --args '{"path":"/workspace/a"}'`,
  async run(flags, file) {
    const { expect, calls } = flags;
    if (expect !== undefined && !isVerdictName(expect))
      throw new Misuse("--expect takes deny or pending_approval");
    const stray =
      calls !== undefined &&
      (["server", "tool", "args", "include-inputs"] as const).find((flag) => flag in flags);
    if (stray) throw new Misuse(`--${stray} does not go with --calls`);

    const kernel = createKernel(await optionsOf(flags));
    const token = await readText(file);
    const parent = flags.parent === undefined ? undefined : await readText(flags.parent);
    const agent_id =
      flags.agent === undefined
        ? undefined
        : readPublicKey(await readKeysFlag([flags.agent], "agent"), "--agent");
    const capability = await kernel.load(token, { parent });
    const { code, reason = "" } = capability.problem ?? {};
    const damage = reason.includes("invalid capability token: ")
      ? `${nameOf(code === "invalid_parent" ? (flags.parent as string) : file)}: ${reason}`
      : undefined;
    if (damage !== undefined) {
      // An empty file, left by a failed `capgate issue`, would pass every test that expects a deny.
      if (expect !== undefined) throw new Misuse(damage);
      console.error(`capgate: ${visible(damage)}`);
    }

    if (calls !== undefined) {
      const { verdicts, met, missed } = await checkCalls(
        capability,
        calls,
        agent_id,
        flags.json === true,
      );
      if (damage !== undefined && met + missed > 0) return EXIT.misuse;
      if (missed > 0) return EXIT.no;
      return verdicts.size === 0 ? EXIT.ok : exitCode(verdicts, expect);
    }

    const call: Call = {
      server_id: required(flags.server, "server"),
      tool_name: required(flags.tool, "tool"),
      arguments: await readJsonFlag(flags.args ?? "{}", "args"),
      agent_id,
      parent,
    };
    const includeInputs = flags["include-inputs"] === true;
    const diagnostic = await kernel.explain(token, call, { includeInputs });
    console.log(
      flags.json || includeInputs ? jsonLine(diagnostic) : describeDiagnostic(diagnostic),
    );
    return exitCode(new Set([diagnostic.verdict.verdict]), expect);
  },
});

function exitCode(verdicts: ReadonlySet<string>, expected: string | undefined): number {
  if (expected !== undefined && verdicts.size === 1 && verdicts.has(expected)) return EXIT.ok;
  return verdicts.has("deny") ? EXIT.no : EXIT.pending;
}

async function optionsOf(flags: Flags): Promise<KernelOptions> {
  const options = await readJsonFlag(flags.options ?? "{}", "options");
  if (!isPlainObject(options) || "trustedIssuers" in options)
    throw new Misuse("--options takes a JSON object; trusted issuers go in --trust");

  const variable = process.env.CHIO_TRUSTED_ISSUERS;
  const trustedIssuers =
    flags.trust === undefined && variable
      ? readPublicKeys(variable, "CHIO_TRUSTED_ISSUERS")
      : await readKeysFlag(required(flags.trust, "trust"), "trust");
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
