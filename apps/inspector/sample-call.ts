// A call to try on a token. It is guessed from its grants, and the matcher confirms it.

import {
  type Constraint,
  deepestPrefix,
  ExaminedToken,
  namesOnAll,
  type ToolCall,
  type ToolGrant,
  toolsOf,
} from "#core";
import { backend } from "#platform";
import { inside, sampleArguments } from "./sample-arguments.ts";

/** Each try goes through every grant. */
const MOST_TRIES = 200;

/** A call that the token covers. If none is found, the first guess, whose verdict says why. */
export function sampleCall(token: string): ToolCall | undefined {
  const { matcher, lineage } = new ExaminedToken(token, backend);
  let first: ToolCall | undefined;
  let tries = 0;
  for (const call of guessedCalls(lineage)) {
    if (matcher.match(call).matches.length > 0) return call;
    first ??= call;
    if (++tries === MOST_TRIES) break;
  }
  return first;
}

type Tool = Omit<ToolCall, "arguments">;

/** A child's `*` may stand for a tool that only an ancestor names. */
function* guessedCalls(lineage: readonly ExaminedToken[]): Generator<ToolCall> {
  for (const grant of lineage.toReversed().flatMap(({ token }) => token.scope.grants ?? [])) {
    for (const name of toolsOf(grant)) {
      const tool = {
        server_id: grant.server_id === "*" ? "any_server" : grant.server_id,
        tool_name: name === "*" ? "any_tool" : name,
      };
      for (const grants of choicesOfGrants(lineage, tool))
        for (const args of guessedArguments(grants)) yield { ...tool, arguments: args };
    }
  }
}

/** Each way to take one grant on the tool from every token. */
function* choicesOfGrants(
  [first, ...rest]: readonly ExaminedToken[],
  tool: Tool,
): Generator<ToolGrant[]> {
  if (first === undefined) return yield [];
  for (const index of first.matcher.applying(tool.server_id, tool.tool_name)) {
    const grant = first.token.scope.grants?.[index] as ToolGrant;
    for (const others of choicesOfGrants(rest, tool)) yield [grant, ...others];
  }
}

type ValueOf<Type> = Extract<Constraint, { type: Type }> extends { value: infer V } ? V : never;

function* guessedArguments(grants: readonly ToolGrant[]): Generator<object> {
  const byRules = sampleArguments(
    grants.flatMap((grant) => (grant.arguments ? [grant.arguments] : [])),
  );
  const constraints = grants.flatMap((grant) => grant.constraints ?? []);
  const valuesOf = <Type extends Constraint["type"]>(type: Type) =>
    constraints.flatMap((each) => (each.type === type ? [each.value as ValueOf<Type>] : []));
  const named = {
    to: namesOnAll(valuesOf("audience_allowlist"))[0],
    store: namesOnAll(valuesOf("memory_store_allowlist"))[0],
    ...Object.fromEntries(valuesOf("custom")),
  };
  const domains = [...valuesOf("domain_exact"), ...valuesOf("domain_glob")];
  const urls = domains.map(
    (domain) => `https://${domain === "*" ? "example.com" : domain.replace(/\*+/g, "www")}/`,
  );
  for (const path of [...pathsUnder(valuesOf("path_prefix")), undefined]) {
    for (const url of [...urls, undefined]) {
      const members = Object.entries({ path, url, ...named, ...byRules });
      yield Object.fromEntries(members.filter(([, value]) => value !== undefined));
    }
  }
}

function pathsUnder(prefixes: readonly string[]): string[] {
  const deepest = deepestPrefix(prefixes);
  return deepest === undefined ? [] : [inside(deepest, "notes.txt"), deepest];
}
