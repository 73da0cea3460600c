import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { canonical, grant, issuer, mint, mintGrants, NOW, stranger } from "../support/tokens.ts";
import { GATE_HOSTS, recordingUpstream } from "../support/worker.ts";

const scope = {
  grants: [
    grant([], { tool_name: "read" }),
    grant([], { tool_name: "lés" }),
    grant([], { tool_name: "spent", max_invocations: 0 }),
    grant([], { tool_name: "passed_on", operations: ["read_result"] }),
    grant([], { tool_name: "delete", server_id: "other" }),
  ],
};
const token = canonical(mint({ scope }));
const holding = (other) => ({
  "x-chio-capability": Buffer.from(canonical(other)).toString("base64url"),
});
const MODERN = { "mcp-protocol-version": "2026-07-28" };

const rpc = (method, params, id = 7) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
const callOf = (name) => rpc("tools/call", { name, arguments: {} });
const raw = (members) => `{"jsonrpc":"2.0",${members}}`;
const LIST = JSON.stringify({
  jsonrpc: "2.0",
  id: 7,
  result: {
    tools: ["read", "delete", "spent", "passed_on"].map((name) => ({ name })),
    nextCursor: "more",
    cacheScope: "public",
  },
});
const CUT = { tools: [{ name: "read" }], nextCursor: "more", cacheScope: "private" };
const events = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } });

describe.each(GATE_HOSTS)("MCP through the gate on %s", (_, start) => {
  const upstream = recordingUpstream();
  const mcp = { path: "/mcp", server_id: "s", methods: ["vendor/status"] };
  const options = {
    trustedIssuers: [issuer.hex],
    mcp,
    upstream,
    authorize: () => true,
    opaqueArguments: { "s/read": ["env"] },
  };
  let gate;
  beforeAll(async () => {
    gate = await start(options);
  });
  afterAll(() => gate.stop());
  beforeEach(() => void upstream.reset());

  const send = (body, headers, method = "POST", to = gate) =>
    to.fetch("/mcp", {
      method,
      body,
      headers: { ...holding(JSON.parse(token)), "content-type": "Application/JSON", ...headers },
    });

  async function stopped(...request) {
    const response = await send(...request);
    expect(upstream.seen).toEqual([]);
    return { status: response.status, ...(await response.json()) };
  }

  test.each([
    ["a batch", `[${callOf("read")},${callOf("delete")}]`],
    ["a batch after a space", ` \n[${callOf("read")},${callOf("delete")}]`],
    ["a batch after a byte-order mark", `\ufeff[${callOf("read")}]`],
    ["two messages", callOf("read") + callOf("delete")],
    ["name and Name", rpc("tools/call", { name: "read", Name: "delete" })],
    ["a lone Arguments", rpc("tools/call", { name: "read", Arguments: { path: "/etc" } })],
    ["twin arguments", rpc("tools/call", { name: "read", arguments: { a: 1, A: 2 } })],
    ["a repeated key", callOf("read").replace('"name"', '"name":"delete","n\\u0061me"')],
    ["method and Method", raw('"id":1,"method":"ping","Method":"tools/call"')],
    [
      "params with a long s",
      raw('"id":1,"method":"tools/call","params":{"name":"read"},"paramſ":{}'),
    ],
    ["a response with a Method", raw('"id":1,"result":{},"Method":"tools/call"')],
    ["a call with no id", raw('"method":"tools/call","params":{"name":"delete"}')],
    ["a call with a null id", rpc("tools/call", { name: "read" }, null)],
    ["a method in an array", rpc(["tools/call"], { name: "delete" })],
    ["a name in an array", rpc("tools/call", { name: ["read"] })],
    ["arguments as text", rpc("tools/call", { name: "read", arguments: "{}" })],
    ["params by position", rpc("tools/call", ["delete"])],
    ["no body", ""],
  ])("refuses %s", async (_, body) => {
    expect(await stopped(body)).toMatchObject({ status: 400, jsonrpc: "2.0", error: {} });
  });

  test("refuses what it has not read", async () => {
    expect((await stopped(gzipSync(callOf("delete")), { "content-encoding": "gzip" })).status).toBe(
      415,
    );
    expect((await stopped(callOf("read"), { "content-type": "text/plain" })).status).toBe(415);
    expect((await stopped(callOf("delete"), {}, "DELETE")).status).toBe(400);
    expect((await stopped(callOf("delete"), {}, "PUT")).status).toBe(405);
    expect((await stopped(callOf("read"), { origin: "https://else.example" })).status).toBe(403);
  });

  test.each([
    [{ "mcp-name": "delete" }],
    [{ "mcp-method": "ping" }],
    [{ "mcp-name": `=?base64?${btoa("delete")}?=` }],
    [{ "mcp-name": "=?base64?%?=" }],
    [{ ...MODERN, "mcp-method": "tools/call" }],
    [{ ...MODERN, "mcp-name": "read" }],
  ])("answers -32020 to the headers %j", async (headers) => {
    expect(await stopped(callOf("read"), headers)).toMatchObject({
      status: 400,
      id: 7,
      error: { code: -32020 },
    });
  });

  test("drops other spellings of the headers that it compares", async () => {
    const spelt = { mcp_name: "delete", "mcp.method": "ping", "mcp-protocol_version": "1" };
    await send(callOf("read"), { ...spelt, "mcp-param-user_id": "1" });
    const names = Object.keys(upstream.seen[0].headers);
    expect(names.filter((name) => name.startsWith("mcp"))).toEqual(["mcp-param-user_id"]);
  });

  test("takes twins only inside an opaque argument", async () => {
    const call = (name) => rpc("tools/call", { name, arguments: { env: { a: 1, A: 2 } } });
    expect((await stopped(call("lés"))).status).toBe(400);
    await send(call("read"));
    expect(upstream.seen).toMatchObject([{ body: call("read") }]);
  });

  test("passes a name wrapped in base64", async () => {
    const name = `=?base64?${Buffer.from("lés").toString("base64")}?=`;
    await send(callOf("lés"), { ...MODERN, "mcp-method": "tools/call", "mcp-name": name });
    expect(upstream.seen).toMatchObject([{ body: callOf("lés"), headers: { "mcp-name": name } }]);
  });

  test("gives a deny as a tool result with the request's id", async () => {
    const response = await send(callOf("delete").replace("7", "9007199254740993"));
    expect(response.status).toBe(200);
    expect(await response.text()).toMatch(/"id":9007199254740993,.*delete.*"isError":true/);
    const approved = rpc("tools/call", { name: "read", _meta: { chioApprovalToken: {} } });
    expect((await stopped(approved)).result._meta["capgate/verdict"].code).toBe(
      "feature_unsupported",
    );
  });

  test.each([
    ["POST", rpc("initialize", {})],
    ["POST", rpc("ping")],
    ["POST", rpc("resources/list")],
    ["POST", rpc("vendor/status")],
    ["POST", raw('"method":"notifications/initialized"')],
    ["POST", raw('"id":1,"result":{}')],
    ["GET", null],
    ["DELETE", null],
  ])("%s %s needs a valid token and no more", async (method, body) => {
    expect((await stopped(body, { "x-chio-capability": "" }, method)).status).toBe(401);
    for (const bad of [
      holding(mint({ expires_at: NOW - 1 })),
      holding(mint({}, stranger)),
      { "x-chio-agent": stranger.hex },
    ])
      expect(await stopped(body, bad, method)).toMatchObject({ status: 403, verdict: "deny" });
    await send(body, {}, method);
    expect(upstream.seen).toMatchObject([{ method, body: body ?? "" }]);
    expect(upstream.seen[0].headers).not.toHaveProperty("x-capgate-verdict");
  });

  test.each(["resources/read", "Tools/Call", "tools/call ", "tasks/delete"])(
    "refuses the method %j",
    async (method) => {
      expect((await stopped(rpc(method, { name: "read" }))).error.code).toBe(-32601);
    },
  );

  test("cuts a list in JSON", async () => {
    const list = async (text, headers) => {
      upstream.answer = () => new Response(text, { headers: { "cache-control": "public" } });
      const response = await send(rpc("tools/list"), headers);
      expect(response.headers.get("cache-control")).toContain("private");
      return response.text();
    };
    expect(JSON.parse(await list(LIST)).result).toEqual(CUT);
    for (const spelt of ['"\\u0074ools"', '"content":[],"tools"'])
      expect(JSON.parse(await list(LIST.replace('"tools"', spelt))).result).toMatchObject(CUT);
    expect(JSON.parse(await list(LIST, holding(mint()))).result.tools).toEqual([]);
    const any = holding(mintGrants(grant([], { server_id: "*", tool_name: "*" })));
    expect(JSON.parse(await list(LIST, any)).result.tools).toHaveLength(4);
    expect(await list(LIST.replace('"read"', '"read","max":9223372036854775807'))).toContain(
      "9223372036854775807",
    );
    expect(JSON.parse(await list(LIST.replace('"delete"', '"\\ud83d"'))).result).toEqual(CUT);
    upstream.answer = () => new Response(Buffer.from(LIST, "utf16le"));
    expect((await send(rpc("tools/list"))).status).toBe(502);
  });

  test.each(["\n", "\r\n", "\r"])(
    "cuts a list on a resumed stream, byte by byte, with lines ending in %j",
    async (end) => {
      const text = `: hi\n\nid: é\ndata: ${LIST.replace(",", ",\ndata:")}\n\n`.replaceAll(
        "\n",
        end,
      );
      upstream.answer = () =>
        events(ReadableStream.from([...Buffer.from(text)].map((byte) => Uint8Array.of(byte))));
      const received = await (await send(null, { "last-event-id": "1" }, "GET")).text();
      expect(JSON.parse(/^: hi\n\nid: é\ndata: (.*)\n\n$/.exec(received)[1]).result).toEqual(CUT);
    },
  );

  test("passes on each event before the next is sent", async () => {
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    upstream.answer = () => events(readable);
    writer.write(Buffer.from("data: 1\n\n"));
    const reader = (await send(callOf("read"))).body
      .pipeThrough(new TextDecoderStream())
      .getReader();
    expect((await reader.read()).value).toBe("data: 1\n\n");
    writer.write(Buffer.from("data: 2\n\n"));
    expect((await reader.read()).value).toBe("data: 2\n\n");
    await writer.close();
  });

  test("cuts a list that answers another request, but not a tool's own result", async () => {
    upstream.answer = () => new Response(LIST);
    expect((await (await send(rpc("ping"))).json()).result).toEqual(CUT);
    const result = LIST.replace('"tools"', '"content":[],"tools"');
    upstream.answer = () => new Response(result);
    expect(await (await send(callOf("read"))).text()).toBe(result);
  });

  test("with no upstream, a call is still a tool result", async ({ onTestFinished }) => {
    const alone = await start({ trustedIssuers: [issuer.hex], mcp });
    onTestFinished(alone.stop);
    expect((await send(rpc("initialize", {}), {}, "POST", alone)).status).toBe(501);
    expect((await stopped(callOf("read"), {}, "POST", alone)).result).toMatchObject({
      isError: true,
      _meta: { "capgate/verdict": { verdict: "pending_approval" } },
    });
  });

  async function openSession(to) {
    upstream.answer = () => new Response("{}", { headers: { "mcp-session-id": "inner" } });
    const { headers } = await send(rpc("initialize", {}), {}, "POST", to);
    upstream.reset();
    return { "mcp-session-id": headers.get("mcp-session-id") };
  }
  const renewed = holding(mint({ scope, id: "renewed" }));

  test("keeps a session for the subject that opened it", async () => {
    const session = await openSession(gate);
    const thief = { ...session, ...holding(mint({ scope, subject: stranger.hex })) };
    expect((await stopped(callOf("read"), thief)).status).toBe(404);
    expect((await stopped(null, thief, "GET")).status).toBe(404);
    expect((await stopped(null, thief, "DELETE")).status).toBe(404);
    expect((await stopped(rpc("ping"), { "mcp-session-id": "inner" })).status).toBe(404);
    await send(callOf("read"), { ...session, ...renewed, mcp_session_id: "another" });
    expect(upstream.seen[0].headers["mcp-session-id"]).toBe("inner");
    expect(upstream.seen[0].headers).not.toHaveProperty("mcp_session_id");
  });

  test.for([
    [undefined, 404],
    ["a secret of thirty-two characters", 200],
  ])(
    "with the secret %j, a session moves to another instance; with a new token it gets %d",
    async ([sessionSecret, status], { onTestFinished }) => {
      const gates = await Promise.all(
        [0, 1].map(() => start({ ...options, mcp: { ...mcp, sessionSecret } })),
      );
      for (const each of gates) onTestFinished(each.stop);
      const session = await openSession(gates[0]);
      expect((await send(rpc("ping"), session, "POST", gates[1])).status).toBe(200);
      expect((await send(rpc("ping"), { ...session, ...renewed }, "POST", gates[1])).status).toBe(
        status,
      );
    },
  );
});
