// A call to try on a token. It is guessed from a grant's constraints, and the matcher confirms it.

import {
  type Constraint,
  deepestPrefix,
  namesOnAll,
  type Scope,
  ScopeMatcher,
  type ToolCall,
  type ToolGrant,
  toolsOf,
} from "#core";

/** Each try goes through every grant. */
const MOST_TRIES = 200;

/** A call that the scope covers. If none is found, the first guess, whose verdict says why. */
export function sampleCall(scope: Scope): ToolCall | undefined {
  const matcher = new ScopeMatcher(scope);
  const tried: ToolCall[] = [];
  for (const grant of scope.grants ?? []) {
    for (const call of guessesFor(grant)) {
      if (matcher.match(call).matches.length > 0) return call;
      if (tried.push(call) === MOST_TRIES) return tried[0];
    }
  }
  return tried[0];
}

type ValueOf<Type> = Extract<Constraint, { type: Type }> extends { value: infer V } ? V : never;

function* guessesFor({ server_id, tool_name, constraints = [] }: ToolGrant): Generator<ToolCall> {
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
      const members = Object.entries({ path, url, ...named });
      yield {
        server_id: server_id === "*" ? "any_server" : server_id,
        tool_name: tool_name === "*" ? "any_tool" : (toolsOf({ tool_name })[0] ?? ""),
        arguments: Object.fromEntries(members.filter(([, value]) => value !== undefined)),
      };
    }
  }
}

function pathsUnder(prefixes: readonly string[]): string[] {
  const deepest = deepestPrefix(prefixes);
  if (deepest === undefined) return [];
  const separator = deepest.includes("\\") ? "\\" : "/";
  return [`${deepest}${deepest.endsWith(separator) ? "" : separator}notes.txt`, deepest];
}
