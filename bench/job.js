// The job that every contestant does: token text to decision, with three grants and a path rule.

import { constraint, grant } from "../e2e/support/tokens.ts";

export const GRANTS = [
  { server: "fs", tool: "list_directory", prefix: "/workspace" },
  { server: "fs", tool: "write_file", prefix: "/workspace/out" },
  { server: "fs", tool: "read_file", prefix: "/workspace" },
];

export const SCOPE = {
  grants: GRANTS.map(({ server, tool, prefix }) =>
    grant([constraint("path_prefix", prefix)], { server_id: server, tool_name: tool }),
  ),
};

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A string that the engine has not hashed or compared before, as one off a socket would be. */
export const fresh = (text) => Buffer.from(text).toString();

export const callNumber = (serial) => ({
  server_id: "fs",
  tool_name: "read_file",
  arguments: { path: fresh(`/workspace/src/file-${serial}.txt`) },
});

/** The check that a JWT's user writes by hand. It does far less than a path rule has to. */
export function grantsCover(grants, { server_id, tool_name, arguments: { path } }) {
  return grants.some(
    ({ server, tool, prefix }) =>
      server === server_id &&
      tool === tool_name &&
      path.startsWith(`${prefix}/`) &&
      !path.includes(".."),
  );
}
