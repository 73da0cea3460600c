import type { Constraint, Scope, ToolGrant } from "#core";
import {
  mistakesIn,
  readScope,
  refuseMistakes,
  type TokenTerms,
} from "../../../host/issuing/index.ts";
import * as capgate from "../../../host/public.ts";
import { defineCommand, EXIT, Misuse, required, type Values } from "../command.ts";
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

const GRANT_FLAGS = {
  grant: {
    takes: "<server/tool>",
    repeats: true,
    help: "In place of --scope: a tool to grant, or *",
  },
  "path-prefix": {
    takes: "<path>",
    repeats: true,
    help: "With --grant: every path must be under it",
  },
  domain: {
    takes: "<host>",
    repeats: true,
    help: "With --grant: every host must be it, or fit *.example.com",
  },
  "max-invocations": { takes: "<count>", help: "With --grant: how often each tool may be called" },
  delegable: { help: "With --grant: the holder may delegate it" },
} as const;

const TERM_FLAGS = {
  subject: { takes: "<key|file>", help: "The public key of the agent that the token is for" },
  scope: { takes: "<file>", help: "The scope, as JSON" },
  ...GRANT_FLAGS,
  ttl: { takes: "<duration>", help: "How long it lasts: 90s, 15m, 1h (default), 7d" },
  id: { takes: "<id>", help: "Default: random" },
  json: { help: "Changes nothing: the token is always printed as one line of JSON" },
} as const;

const NOTES =
  "Constraints add up: a call must meet each one. For alternatives, write a scope file.";

export const issue = defineCommand({
  name: "issue",
  summary: "Sign a new token, and print it",
  flags: { key: { takes: "<file>", help: "The issuer's private key" }, ...TERM_FLAGS },
  notes: NOTES,
  example:
    "capgate issue --key issuer.pem --subject agent.pub --grant fs/read_file --path-prefix /workspace --ttl 1h > token.json",
  async run(flags) {
    const key = await readKeyFile(required(flags.key, "key"));
    console.log(visible(await capgate.issue({ key, ...(await termsOf(flags)) })));
    return EXIT.ok;
  },
});

export const delegate = defineCommand({
  name: "delegate",
  summary: "Sign a narrower token for another agent, and print it",
  operand: "parent token file",
  flags: {
    key: { takes: "<file>", help: "The private key of the parent's subject" },
    "issuer-key": {
      takes: "<file>",
      help: "The private key of a trusted issuer, which signs the child",
    },
    share: {
      takes: "<bps>",
      help: "The child's part of the budget, out of 10000. Default: the parent's",
    },
    ...TERM_FLAGS,
  },
  notes: `${NOTES}\nThe child must repeat each constraint of its parent's grant, and may add more.`,
  example:
    "capgate delegate token.json --key agent.pem --issuer-key issuer.pem --subject helper.pub --grant fs/read_file --path-prefix /workspace --path-prefix /workspace/docs --ttl 10m > child.json",
  async run(flags, file) {
    const { token: parent } = await readTokenFile(file);
    const child = await capgate.delegate({
      parent,
      key: await readKeyFile(required(flags.key, "key")),
      issuerKey: await readKeyFile(required(flags["issuer-key"], "issuer-key")),
      share: flags.share === undefined ? undefined : parseCount(flags.share, "share"),
      ...(await termsOf(flags, parent.scope)),
    });
    console.log(visible(child));
    return EXIT.ok;
  },
});

async function termsOf(flags: Values<typeof TERM_FLAGS>, parent?: Scope): Promise<TokenTerms> {
  const { scope: file, ttl, id } = flags;
  const grantFlag = Object.keys(GRANT_FLAGS).find((flag) => flag in flags);
  if (file !== undefined && grantFlag !== undefined)
    throw new Misuse(`--${grantFlag} does not go with --scope`);
  return {
    subject: await readKeysFlag([required(flags.subject, "subject")], "subject"),
    scope: file === undefined ? scopeInFlags(flags, parent) : await scopeInFile(file, parent),
    ttl: ttl === undefined ? undefined : parseDuration(ttl, "ttl"),
    id,
  };
}

async function scopeInFile(file: string, parent: Scope | undefined): Promise<Scope> {
  const scope = readScope(await readText(file), nameOf(file));
  refuseMistakes(scope, parent, nameOf(file));
  return scope;
}

const FLAG_OF_CONSTRAINT: Readonly<Record<string, keyof typeof GRANT_FLAGS>> = {
  path_prefix: "path-prefix",
  domain_exact: "domain",
  domain_glob: "domain",
};

function scopeInFlags(flags: Values<typeof GRANT_FLAGS>, parent: Scope | undefined): Scope {
  const count = flags["max-invocations"];
  const constraints = [
    ...(flags["path-prefix"] ?? []).map((value): Constraint => ({ type: "path_prefix", value })),
    ...(flags.domain ?? []).map(
      (value): Constraint => ({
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
  const scope = readScope({ grants: required(flags.grant, "scope or --grant").map(grantOf) });
  const [mistake] = mistakesIn(scope, parent);
  if (mistake)
    throw new Misuse(`--${FLAG_OF_CONSTRAINT[mistake.field] ?? "grant"}: ${mistake.cause}`);
  return scope;
}
