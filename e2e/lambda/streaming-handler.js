import { withCapability } from "capgate/lambda";

const { awslambda } = globalThis;

export const handler = awslambda.streamifyResponse(
  withCapability(
    {
      routes: [{ method: "GET", path: "/read", server_id: "files", tool_name: "read" }],
      authorize: () => true,
    },
    async (_event, stream, { capgate }) => {
      const response = awslambda.HttpResponseStream.from(stream, { statusCode: 200 });
      response.write(`read ${capgate.call.arguments.path}`);
      response.end();
    },
  ),
);
