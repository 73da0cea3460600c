import { type Command, Option } from "commander";
import { CAPGATE_SCHEMA, type Constraint, type Scope, type Token, type ToolGrant } from "#core";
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
import { loadPolicy } from "../policy-file.ts";
import { readTokenFile } from "./inspect.ts";

const NOTES =
  "A policy says which tools may be called, and with which arguments; capgate test tries one.\n--scope and --grant are for Chio's constraints, which add up: a call must meet each one.";

export function addIssue(program: Command): void {
  const command = addCommand(program, "issue", {
    summary: "Sign a policy as a token, and print it",
    notes: NOTES,
    example: "capgate issue --key issuer.pem --subject agent.pub --policy policy.yaml > token.json",
  });
  withTokenOptions(command, "The issuer's private key").action(async (flags) => {
    const key = await readKeyFile(flags.key);
    console.log(visible(await capgate.issue({ key, ...(await termsOf(flags)) })));
  });
}

export function addDelegate(program: Command): void {
  const command = addCommand(program, "delegate", {
    summary: "Sign a narrower token for another agent, and print it",
    notes:
      "The child covers a call only if its parent does too, so it need not repeat its parent's rules.\nThe child of a token of Chio's schema takes --issuer-key, and --scope or --grant, and must\nrepeat each constraint of its parent's grant.",
    example:
      "capgate delegate token.json --key agent.pem --subject helper.pub --policy helper.yaml --ttl 10m > child.json",
  });
  withTokenOptions(command, "The private key of the parent's subject")
    .argument("<parent token file>")
    .option("--issuer-key <file>", "For a parent of Chio's schema: a trusted issuer's private key")
    .option(
      "--share <bps>",
      "Likewise: the child's part of the budget, out of 10000. Default: the parent's",
    )
    .action(async (file, flags) => {
      const { token: parent } = await readTokenFile(file);
      refuseOtherSchemasFlags(parent, flags);
      const child = await capgate.delegate({
        parent,
        key: await readKeyFile(flags.key),
        issuerKey: flags.issuerKey === undefined ? undefined : await readKeyFile(flags.issuerKey),
        share: flags.share === undefined ? undefined : parseCount(flags.share, "share"),
        ...(await termsOf(flags, parent)),
      });
      console.log(visible(child));
    });
}

/** `delegate` refuses the same, but in the names of its options. */
function refuseOtherSchemasFlags(
  { schema }: Token,
  { issuerKey, share, policy }: Partial<Record<"issuerKey" | "share" | "policy", string>>,
): void {
  if (schema === CAPGATE_SCHEMA) {
    if (issuerKey === undefined && share === undefined) return;
    const flag = issuerKey === undefined ? "--share" : "--issuer-key";
    throw new Misuse(`leave out ${flag}: the holder of this token delegates it alone`);
  }
  if (policy !== undefined)
    throw new Misuse(
      "the parent has Chio's schema, so its child takes --scope or --grant; a parent that was issued with --policy takes a policy",
    );
  if (issuerKey === undefined) missing("for a parent of Chio's schema, --issuer-key");
}

const GRANT_FLAGS = ["grant", "pathPrefix", "domain", "maxInvocations"];

function withTokenOptions(command: Command, keyHelp: string) {
  return command
    .requiredOption("--key <file>", keyHelp)
    .requiredOption("--subject <key|file>", "The public key of the agent that the token is for")
    .addOption(
      new Option("--policy <file>", "What it may do, as YAML or JSON").conflicts([
        "scope",
        ...GRANT_FLAGS,
      ]),
    )
    .option("--ttl <duration>", "How long it lasts: 90s, 15m, 7d. Default: the policy's, or 1h")
    .option("--delegable", "With --policy or --grant: the holder may delegate it")
    .addOption(
      new Option("--scope <file>", "In place of --policy: the scope itself, as JSON").conflicts([
        ...GRANT_FLAGS,
        "delegable",
      ]),
    )
    .addOption(repeatable("--grant <server/tool>", "In place of either: a tool to grant, or *"))
    .addOption(repeatable("--path-prefix <path>", "With --grant: every path must be under it"))
    .addOption(
      repeatable("--domain <host>", "With --grant: every host must be it, or fit *.example.com"),
    )
    .option("--max-invocations <count>", "With --grant: how often each tool may be called")
    .option("--id <id>", "Default: random")
    .option("--json", "Changes nothing: the token is always printed as one line of JSON");
}

type TokenFlags = FlagsOf<typeof withTokenOptions>;

async function termsOf(flags: TokenFlags, parent?: Token): Promise<TokenTerms> {
  const { subject, ttl, id } = flags;
  return {
    subject: await readKeysFlag([subject], "subject"),
    ...(await grantedBy(flags, parent)),
    ttl: ttl === undefined ? undefined : parseDuration(ttl, "ttl"),
    id,
  };
}

async function grantedBy(
  flags: TokenFlags,
  parent: Token | undefined,
): Promise<Pick<TokenTerms, "policy" | "scope">> {
  if (flags.policy !== undefined) {
    const { policy } = await loadPolicy(flags.policy);
    return { policy: flags.delegable ? { ...policy, delegable: true } : policy };
  }
  // A holder's child has our schema whatever its scope says, and repeats nothing of its parent's.
  const schema = parent?.schema === CAPGATE_SCHEMA ? CAPGATE_SCHEMA : undefined;
  const repeated = schema === undefined ? parent?.scope : undefined;
  if (flags.scope === undefined) return { scope: scopeInFlags(flags, repeated) };
  const read = readScope(await readText(flags.scope), schema, nameOf(flags.scope));
  refuseMistakes(read, repeated, nameOf(flags.scope));
  return { scope: read.scope };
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
  const names = flags.grant ?? missing("--policy, --scope or --grant");
  const { scope, schema } = readScope({ grants: names.map(grantOf) });
  const [mistake] = mistakesIn(scope, schema, parent);
  if (mistake)
    throw new Misuse(`--${FLAG_OF_CONSTRAINT[mistake.field] ?? "grant"}: ${mistake.cause}`);
  return scope;
}
