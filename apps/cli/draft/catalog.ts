// `capgate shell catalog --from`: from an MCP server's tools to the draft of a shell's catalog.

import { quoteName } from "#core";
import { environmentFor } from "../../../adapters/node/transport/process/index.ts";
import { printable, yamlLine } from "../../../host/issuing/index.ts";
import { isSecureUrl, SECURE_URL } from "../../../host/kernel/index.ts";
import { Misuse } from "../exit.ts";
import { printError } from "../output.ts";
import { SECRET_NAME, tenantSecrets } from "../shell-host/secrets.ts";
import { type Listing, listTools } from "./init/server.ts";
import { readTools } from "./init/tools.ts";
import { defaultServerName } from "./server-name.ts";

/** What a catalog takes for the name of an actuator or an operation. */
const NAME = /^\w[\w./:-]{0,127}$/;

/** The one revision that the catalog has to name. */
const STATELESS = "2026-07-28";

const HEADING = `# A draft of a catalog. Read it, and then: capgate shell catalog --set <this file>
# That replaces the whole catalog, so first add any other actuators to it.
#
# A tool is low only on its server's word that it just reads. By default, high is held for approval.
# Give a tool that moves money its amount, as in amount: { field: amount, currency: USD }.`;

export interface CatalogOptions {
  /** A URL, or the name of a secret that holds one. */
  readonly from: string;
  /** If given, it is asked for the tools in place of the URL. */
  readonly command: readonly string[];
  readonly actuator: string | undefined;
  /** Each is `<header>=<secret>`. */
  readonly secretHeaders: readonly string[];
  readonly seconds: number;
}

/** The draft names secrets, and neither it nor any error has their values. */
export async function draftCatalog(options: CatalogOptions): Promise<string> {
  const { from, command, actuator, seconds } = options;
  if (actuator !== undefined && !NAME.test(actuator))
    throw new Misuse("--actuator takes a name of letters, digits and _ . / : -");
  const isSecret = SECRET_NAME.test(from);
  const url = isSecret ? secretNamed(from) : from;
  if (!isSecureUrl(url)) throw new Misuse(`--from: expected ${SECURE_URL}`);
  const headers = options.secretHeaders.map(headerOf);

  const listing = await listTools(
    command.length > 0
      ? { command, env: environmentFor({}, { secrets: Object.keys(tenantSecrets()) }) }
      : {
          url,
          headers: headers.map(([name, secret]) => [name, secretNamed(secret)]),
          isActuator: true,
          hasSecrets: isSecret || headers.length > 0,
        },
    seconds,
  );
  if (listing.isOnlySse)
    throw new Misuse("the shell does not speak HTTP+SSE; give the server's Streamable HTTP URL");

  const members = [
    "type: mcp",
    `url: ${yamlLine(isSecret ? { secret: from } : url)}`,
    ...(listing.revision === STATELESS ? [`protocol_version: "${STATELESS}"`] : []),
    ...(headers.length > 0 ? ["headers:"] : []),
    ...headers.map(([name, secret]) => `  ${yamlLine(name)}: ${yamlLine({ secret })}`),
    "operations:",
    ...operationLines(listing).map((line) => `  ${line}`),
  ];
  // `capgate serve` has each server at /mcp/<name>, and checks calls under that name.
  const served = isSecret ? undefined : /^\/mcp\/(\w[\w.-]{0,127})$/.exec(new URL(url).pathname);
  const name = actuator ?? served?.[1] ?? defaultServerName(listing.name);
  const lines = [HEADING, "actuators:", `  ${yamlLine(name)}:`];
  return `${[...lines, ...members.map((line) => `    ${line}`)].join("\n")}\n`;
}

function operationLines({ tools: listed }: Listing): string[] {
  const tools = readTools(listed).tools.filter(({ name }) => NAME.test(name));
  if (tools.length === 0) throw new Misuse("the server lists no tool that a catalog can name");
  const held = tools.filter(({ whyAsk }) => whyAsk !== undefined).length;
  printError(`drafted ${tools.length} operations: ${tools.length - held} low, ${held} high`);
  const leftOut = listed.map(({ name }) => name).filter((name) => !NAME.test(name));
  return [
    ...tools.map(({ name, whyAsk }) =>
      whyAsk === undefined
        ? `${yamlLine(name)}: { risk: low }`
        : // Its first sentence. The rest is advice for a policy.
          `${yamlLine(name)}: { risk: high } # ${whyAsk.split(".")[0]}`,
    ),
    ...leftOut.map(
      (name) => `# Left out, since a catalog cannot name it: ${printable(quoteName(name))}`,
    ),
  ];
}

function headerOf(flag: string): [string, string] {
  const [, name, secret = ""] = /^([\w-]+)=(.*)$/.exec(flag) ?? [];
  if (name !== undefined && SECRET_NAME.test(secret)) return [name, secret];
  throw new Misuse(
    "--secret-header takes a header and the name of a variable, such as Authorization=DEFAULT__GITHUB_AUTH",
  );
}

function secretNamed(name: string): string {
  const value = process.env[name]?.trim();
  if (!value) throw new Misuse(`the variable ${name} is not set`);
  if (/[^ -~]/.test(value)) throw new Misuse(`the variable ${name} is not one line of ASCII`);
  return value;
}
