// A scope as the text of a policy file.

import { canonicalize, delegates, type Scope, type ToolGrant, toolsOf } from "#core";
import { groupBy } from "../group-by.ts";
import { PolicyError } from "./policy-error.ts";
import { readPolicyFile } from "./policy-file.ts";
import { yamlLine } from "./quoting.ts";

/** The text is read back before it is given, so it never says anything but the scope. */
export function writePolicy(scope: Scope): { text: string } | { obstacle: string } {
  const text = `${linesOf(scope).join("\n")}\n`;
  try {
    if (comparable(readPolicyFile(text).scope) === comparable(scope)) return { text };
    return { obstacle: "a policy would give other operations, or more spellings of a host" };
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return { obstacle: `as a policy it would be refused: ${error.fault}` };
  }
}

/** Without what makes no difference: the order of servers and of operations, and a list of one tool. */
function comparable({ grants = [], resource_grants = [], prompt_grants = [] }: Scope): string {
  const tools = [...byServer(grants)]
    .sort(([left], [right]) => (left < right ? -1 : 1))
    .flatMap(([, each]) => each.map((grant) => ({ ...grant, tool_name: toolsOf(grant) })));
  return canonicalize(
    [...tools, ...resource_grants, ...prompt_grants].map((grant) => ({
      ...grant,
      operations: grant.operations.toSorted(),
    })),
  );
}

function byServer(grants: readonly ToolGrant[]): Map<string, ToolGrant[]> {
  return groupBy(grants, ({ server_id }) => server_id);
}

function linesOf({ grants = [], resource_grants, prompt_grants }: Scope): string[] {
  const all = [...grants, ...(resource_grants ?? []), ...(prompt_grants ?? [])];
  const servers = [...byServer(grants)].flatMap(([server, each]) => [
    `${yamlLine(server)}:`,
    ...indented(each.flatMap(entryLines)),
  ]);
  return [
    ...memberLines({ delegable: all.some(delegates) || undefined }),
    ...(servers.length > 0 ? ["servers:", ...indented(servers)] : []),
    ...memberLines({
      resources: resource_grants?.map(({ uri_pattern }) => uri_pattern),
      prompts: prompt_grants?.map(({ prompt_name }) => prompt_name),
    }),
  ];
}

function entryLines(grant: ToolGrant): string[] {
  const { server_id: _, tool_name, operations, arguments: map, ...terms } = grant;
  const rules = memberLines(map ?? {});
  const argumentLines =
    rules.length > 0 ? ["arguments:", ...indented(rules)] : [`arguments: ${map ? "{}" : "any"}`];
  const rest = operations.length === 0 ? ["deny: true"] : [...argumentLines, ...memberLines(terms)];
  return [`- tools: ${yamlLine(tool_name)}`, ...indented(rest)];
}

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

function memberLines(members: object): string[] {
  return Object.entries(members).flatMap(([name, value]) =>
    value === undefined ? [] : [`${yamlLine(name)}: ${yamlLine(value)}`],
  );
}
