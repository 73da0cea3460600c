import { withCapability } from "capgate/lambda";

const revoked = new Set(["a-token-id"]);

export const handler = withCapability(
  {
    routes: [{ method: "GET", path: "/read", server_id: "files", tool_name: "read" }],
    authorize: ({ verdict }) => !revoked.has(verdict.capability_id),
  },
  async (_event, { capgate }) => {
    console.log("the handler ran");
    return { statusCode: 200, body: `read ${capgate.call.arguments.path}\n` };
  },
);
