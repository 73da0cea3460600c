import { type Constraint, ScopeMatcher } from "#core";

/**
 * Whether a path or a URL meets any of these constraints, exactly as it would have to in a token:
 * the core's matcher decides, with all of its added rules.
 */
export function coveredBy(
  constraints: readonly Constraint[],
  key: "path" | "url",
): (value: string) => boolean {
  const tool = { server_id: "", tool_name: "" };
  const matcher = new ScopeMatcher({
    grants: constraints.map((each) => ({ ...tool, operations: ["invoke"], constraints: [each] })),
  });
  return (value) => matcher.match({ ...tool, arguments: { [key]: value } }).matches.length > 0;
}
