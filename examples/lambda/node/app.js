// A Lambda function in Node, whose handler runs only for calls that a token covers.

import { withCapability } from "capgate/lambda";

const revoked = new Set(["a-token-id"]);

export const handler = withCapability(
  {
    routes: [{ method: "GET", path: "/read", server_id: "files", tool_name: "read" }],
    // Every id of the chain, so that revoking a token revokes its children too.
    authorize: ({ verdict }) =>
      !verdict.chain.some(({ capability_id }) => revoked.has(capability_id)),
  },
  async (_event, { capgate }) => {
    console.log("the handler ran");
    return { statusCode: 200, body: `read ${capgate.call.arguments.path}\n` };
  },
);
