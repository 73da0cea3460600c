import { type Command, Option } from "commander";
import type { Constraint, Scope, ToolGrant } from "#core";
import {
  mistakesIn,
  readScope,
  refuseMistakes,
  type TokenTerms,
} from "../../../host/issuing/index.ts";
import * as capgate from "../../../host/public.ts";
import { addCommand, type FlagsOf, missing, repeatable } from "../command.ts";
import { Misuse } from "../exit.ts";
import {
  nameOf,
  parseCount,
  parseDuration,
  readKeyFile,
  readKeysFlag,
  readText,
} from "../input.ts";
import { visible } from "../output.ts";
import { readTokenFile } from "./inspect.ts";

const NOTES =
  "Constraints add up: a call must meet each one. For alternatives, write a scope file.";

export function addIssue(program: Command): void {
  const command = addCommand(program, "issue", {
    summary: "Sign a new token, and print it",
    notes: NOTES,
    example:
      "capgate issue --key issuer.pem --subject agent.pub --grant fs/read_file --path-prefix /workspace --ttl 1h > token.json",
  });
  withTokenOptions(command, "The issuer's private key").action(async (flags) => {
    const key = await readKeyFile(flags.key);
    console.log(visible(await capgate.issue({ key, ...(await termsOf(flags)) })));
  });
}

export function addDelegate(program: Command): void {
  const command = addCommand(program, "delegate", {
    summary: "Sign a narrower token for another agent, and print it",
    notes: `${NOTES}\nThe child must repeat each constraint of its parent's grant, and may add more.`,
    example:
      "capgate delegate token.json --key agent.pem --issuer-key issuer.pem --subject helper.pub --grant fs/read_file --path-prefix /workspace --path-prefix /workspace/docs --ttl 10m > child.json",
  });
  withTokenOptions(command, "The private key of the parent's subject")
    .argument("<parent token file>")
    .requiredOption(
      "--issuer-key <file>",
      "The private key of a trusted issuer, which signs the child",
    )
    .option("--share <bps>", "The child's part of the budget, out of 10000. Default: the parent's")
    .action(async (file, flags) => {
      const { token: parent } = await readTokenFile(file);
      const child = await capgate.delegate({
        parent,
        key: await readKeyFile(flags.key),
        issuerKey: await readKeyFile(flags.issuerKey),
        share: flags.share === undefined ? undefined : parseCount(flags.share, "share"),
        ...(await termsOf(flags, parent.scope)),
      });
      console.log(visible(child));
    });
}

function withTokenOptions(command: Command, keyHelp: string) {
  return command
    .requiredOption("--key <file>", keyHelp)
    .requiredOption("--subject <key|file>", "The public key of the agent that the token is for")
    .addOption(
      new Option("--scope <file>", "The scope, as JSON").conflicts([
        "grant",
        "pathPrefix",
        "domain",
        "maxInvocations",
        "delegable",
      ]),
    )
    .addOption(repeatable("--grant <server/tool>", "In place of --scope: a tool to grant, or *"))
    .addOption(repeatable("--path-prefix <path>", "With --grant: every path must be under it"))
    .addOption(
      repeatable("--domain <host>", "With --grant: every host must be it, or fit *.example.com"),
    )
    .option("--max-invocations <count>", "With --grant: how often each tool may be called")
    .option("--delegable", "With --grant: the holder may delegate it")
    .option("--ttl <duration>", "How long it lasts: 90s, 15m, 1h (default), 7d")
    .option("--id <id>", "Default: random")
    .option("--json", "Changes nothing: the token is always printed as one line of JSON");
}

type TokenFlags = FlagsOf<typeof withTokenOptions>;

async function termsOf(flags: TokenFlags, parent?: Scope): Promise<TokenTerms> {
  const { subject, scope: file, ttl, id } = flags;
  return {
    subject: await readKeysFlag([subject], "subject"),
    scope: file === undefined ? scopeInFlags(flags, parent) : await scopeInFile(file, parent),
    ttl: ttl === undefined ? undefined : parseDuration(ttl, "ttl"),
    id,
  };
}

async function scopeInFile(file: string, parent: Scope | undefined): Promise<Scope> {
  const read = readScope(await readText(file), undefined, nameOf(file));
  refuseMistakes(read, parent, nameOf(file));
  return read.scope;
}

const FLAG_OF_CONSTRAINT: Readonly<Record<string, string>> = {
  path_prefix: "path-prefix",
  domain_exact: "domain",
  domain_glob: "domain",
};

function scopeInFlags(flags: TokenFlags, parent: Scope | undefined): Scope {
  const count = flags.maxInvocations;
  const constraints = [
    ...(flags.pathPrefix ?? []).map(
      (value: string): Constraint => ({ type: "path_prefix", value }),
    ),
    ...(flags.domain ?? []).map(
      (value: string): Constraint => ({
        type: value.includes("*") ? "domain_glob" : "domain_exact",
        value,
      }),
    ),
  ];
  const grantOf = (name: string): ToolGrant => {
    const [, server_id, tool_name] = /^(.+)\/([^/]+)$/.exec(name) ?? [];
    if (server_id === undefined || tool_name === undefined)
      throw new Misuse("--grant takes server/tool, such as fs/read_file or fs/*");
    if (/\/.*,/.test(name)) throw new Misuse("--grant takes one server/tool; repeat it for each");
    return {
      server_id,
      tool_name,
      operations: flags.delegable ? ["invoke", "delegate"] : ["invoke"],
      constraints,
      max_invocations: count === undefined ? undefined : parseCount(count, "max-invocations"),
    };
  };
  const names = flags.grant ?? missing("--scope or --grant");
  const { scope, schema } = readScope({ grants: names.map(grantOf) });
  const [mistake] = mistakesIn(scope, schema, parent);
  if (mistake)
    throw new Misuse(`--${FLAG_OF_CONSTRAINT[mistake.field] ?? "grant"}: ${mistake.cause}`);
  return scope;
}
