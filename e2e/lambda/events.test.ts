// How the wrapper tells one kind of invocation from another, and answers each in its own way.

import { CapabilityError, withCapability } from "capgate/lambda";
import { describe, expect, test, vi } from "vitest";
import { awslambda, invoke } from "../support/lambda-runtime.js";
import { call, canonical, issuer, mint } from "../support/tokens.ts";
import { FRONT_ENDS } from "./front-ends.ts";

vi.stubGlobal("awslambda", awslambda);

const token = canonical(mint());
const headers = [["x-chio-capability", token]];
const options = {
  trustedIssuers: [issuer.hex],
  routes: [{ method: "GET", path: "/f/@:/:name", server_id: "s", tool_name: "t" }],
  authorize: () => true,
  log: false,
};
const get = (name, frontEnd = "a Function URL") =>
  FRONT_ENDS[frontEnd]({ method: "GET", url: `/f/@:/${name}`, headers });
const echo = withCapability(options, (event, { capgate }) => ({ event, ...capgate.call }));

test.each([
  ["an empty string", ""],
  ["a method alone", { httpMethod: "GET" }],
  ["a Bedrock agent's", { messageVersion: "1.0", httpMethod: "GET", apiPath: "/f" }],
  ["a workflow's state", { httpMethod: "GET", path: "/f/@:/a" }],
  ["one with no path", { requestContext: { http: { method: "GET" } } }],
  ["an authorizer's", { ...get("a"), routeArn: "arn" }],
])("an event that is no HTTP request throws: %s", (_, event) =>
  expect(invoke(echo, event, {})).rejects.toBeInstanceOf(CapabilityError),
);

test("a direct invocation is not taken for HTTP because it has a method", async () => {
  const event = { capability: token, ...call({ a: 1 }), httpMethod: "GET" };
  expect((await invoke(echo, event, {})).event).toEqual(call({ a: 1 }));
});

describe.each(Object.keys(FRONT_ENDS))("behind %s", (frontEnd) => {
  test.each(["a%41", "100%", "é b", "%2e%2e%2fx", "a#b"])(
    "the path parameter %s is decoded exactly once",
    async (name) => {
      const segment = encodeURIComponent(name);
      const { event, arguments: args } = await invoke(echo, get(segment, frontEnd), {});
      expect(args).toEqual({ name });
      expect((event.rawPath ?? event.path).split("/").at(-1)).toBe(segment);
    },
  );
});

describe("a list in the query", () => {
  const routes = [{ ...options.routes[0], lists: ["tag"] }];
  const handler = withCapability({ ...options, routes }, (event) => event);
  const eventFor = (query, frontEnd) => invoke(handler, get(`a?${query}`, frontEnd), {});

  test.each(Object.keys(FRONT_ENDS))("reaches the handler whole behind %s", async (frontEnd) => {
    const queryIn = (event) => [event.queryStringParameters, event.multiValueQueryStringParameters];
    const query = "tag=a&q=b&tag=c";
    expect(queryIn(await eventFor(query, frontEnd))).toEqual(queryIn(get(`a?${query}`, frontEnd)));
  });

  test("has no comma in an item where the event joins it by commas", async () => {
    expect((await eventFor("tag=a,secret")).body).toContain("comma");
    expect((await eventFor("q=a,b")).queryStringParameters).toEqual({ q: "a,b" });
    const { multiValueQueryStringParameters } = await eventFor("tag=a,b", "API Gateway v1");
    expect(multiValueQueryStringParameters).toEqual({ tag: ["a,b"] });
  });
});

test("an HTTP API's version 1.0 event is decoded already too", async () => {
  const event = { ...get("100%", "API Gateway v1"), version: "1.0" };
  expect((await invoke(echo, event, {})).arguments).toEqual({ name: "100%" });
});

test("$default is no stage to put before a path", async () => {
  const event = { ...get("a"), rawPath: "/$default/f/@:/a" };
  expect((await invoke(echo, event, {})).statusCode).toBe(404);
});

describe.each([
  ["outside", (own, handler) => awslambda.streamifyResponse(withCapability(own, handler))],
  ["inside", (own, handler) => withCapability(own, awslambda.streamifyResponse(handler))],
])("with streamifyResponse %s the wrapper", (_, wrap) => {
  const context = () => ({ awsRequestId: "id" });

  test("the handler gets the stream and the context, and authorize the context", async () => {
    const authorize = ({ context }) => context.awsRequestId === "id";
    const handler = wrap({ ...options, authorize }, (_event, stream, { capgate, awsRequestId }) =>
      stream.end(`${awsRequestId} ${capgate.call.arguments.name}`),
    );
    expect(await invoke(handler, get("a"), context())).toEqual({ body: "id a" });
  });

  test("a refusal is written to the stream with its status, or else thrown", async () => {
    const inner = vi.fn();
    const handler = wrap(options, inner);
    const { head, body } = await invoke(handler, { ...get("a"), headers: {} }, context());
    expect(head).toEqual({
      statusCode: 401,
      headers: { "content-type": "application/json", "www-authenticate": "Bearer" },
    });
    expect(JSON.parse(body).verdict).toBe("deny");
    await expect(invoke(handler, {}, context())).rejects.toBeInstanceOf(CapabilityError);
    expect(inner).not.toHaveBeenCalled();
  });
});
