import { gzipSync } from "node:zlib";
import { createGate } from "capgate/worker";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import {
  canonical,
  constraint,
  grant,
  issuer,
  mint,
  mintChild,
  mintGrants,
  mintParent,
  stranger,
} from "../support/tokens.ts";
import { GATE_HOSTS, recordingUpstream } from "../support/worker.ts";

const token = canonical(
  mintGrants(grant([constraint("path_prefix", "/w")]), grant([], { tool_name: "free" })),
);
const route = (method, path, tool_name, opaque) => ({
  method,
  path,
  server_id: "s",
  tool_name,
  opaque,
});
const routes = [
  { ...route("GET", "/files/:path", "t"), slashes: true },
  { ...route("put", "/files/:path", "t", true), slashes: true },
  { ...route("POST", "/notes/:id", "free"), slashes: true },
  route("POST", "/users/:id", "free"),
  route("POST", "/notes/all", "forbidden"),
  route("POST", "/notes/:id/delete", "forbidden"),
  { ...route("POST", "/:page", "free"), slashes: true },
  ...["/list", "/list/", "/List", "/list/:a", "/list/:a/"].map((path) =>
    route("GET", path, "free"),
  ),
  route("GET", "/LIST", "forbidden"),
  route("GET", "/List/:b", "free"),
];
const JSON_TYPE = { "content-type": "application/json" };

describe.each(GATE_HOSTS)("the gate on %s", (_, start) => {
  const upstream = recordingUpstream();
  let gate;
  let asked;
  let answer;
  beforeAll(async () => {
    gate = await start({
      trustedIssuers: [issuer.hex],
      routes,
      mcp: { path: "/mcp", server_id: "s" },
      opaqueArguments: { "s/free": ["env"] },
      enforces: ["dpop_required"],
      limits: { argumentBytes: 100_000 },
      authorizeTimeoutMs: 1000,
      upstream,
      authorize(question) {
        asked.push(question);
        return answer();
      },
    });
  });
  afterAll(() => gate.stop());
  beforeEach(() => {
    upstream.reset();
    asked = [];
    answer = () => true;
  });

  function send(line, body, headers = {}) {
    const [method, path] = line.split(" ");
    const all = Object.entries({ "x-chio-capability": token, ...JSON_TYPE, ...headers });
    return gate.fetch(path, { method, body, headers: all.filter(([, value]) => value !== null) });
  }

  async function stopped(...request) {
    const response = await send(...request);
    expect(upstream.seen).toEqual([]);
    return { status: response.status, ...(await response.json()) };
  }

  test("merges path, query and body, and passes on just those", async () => {
    const body = '{"n":1000.0,"wei":123456789012345678901234567890,"__proto__":1}';
    const response = await send("POST /notes/%61;b?q=x+y;z=1&&flag", `\ufeff${body}`, {
      "content-type": "Application/JSON; charset=utf-7",
    });
    expect(await response.json()).toEqual({ ran: true });
    expect(response.headers.get("vary")).toContain("X-Chio-Capability");
    expect(asked[0].call.arguments).toEqual({
      id: "a;b",
      q: "x y;z=1",
      flag: "",
      ...JSON.parse(body),
    });
    expect(upstream.seen).toMatchObject([
      { method: "POST", path: "/notes/a%3Bb?q=x%20y%3Bz%3D1&flag=", body, headers: JSON_TYPE },
    ]);
  });

  test("takes the body under /chio/tools/ as the arguments", async () => {
    expect((await send("POST /chio/tools/%73/t", '{"path":"/w/a"}')).status).toBe(200);
    expect(upstream.seen[0].path).toBe("/chio/tools/s/t");
    expect(asked[0]).toMatchObject({
      call: { server_id: "s", tool_name: "t", arguments: { path: "/w/a" } },
      verdict: { verdict: "pending_approval", authorized: false },
      request: { method: "POST" },
    });
  });

  test("answers 401 and 403 with the verdict, and asks nobody", async () => {
    expect(await stopped("GET /files/a", null, { "x-chio-capability": null })).toMatchObject({
      status: 401,
      verdict: "deny",
    });
    expect(await stopped("GET /files/%2Fetc%2Fpasswd")).toMatchObject({
      status: 403,
      error: "chio_access_denied",
      code: "out_of_scope",
    });
    const agent = { "x-chio-agent": stranger.hex };
    expect((await stopped("GET /files/%2Fw%2Fa", null, agent)).code).toBe("subject_mismatch");
    expect(asked).toEqual([]);
  });

  test.each([
    ["GET /nothing/here", null, 404],
    ["HEAD /files/a/b", null, 404],
    ["OPTIONS /files/%2Fw", null, 404],
    ["GET /FILES/%2Fw", null, 404],
    ["GET /files/%2Fw/", null, 404],
    ["GET /%66iles/%2Fw", null, 404],
    ["POST /chio/tools/s/free/more", "{}", 404],
    ["POST /chio/tools//free", "{}", 404],
    ["POST /chio/tools/s/%ff", "{}", 400],
    ["POST /chio/tools/s/free?path=/etc", "{}", 400],
    ["POST /chio/tools/s/free", '{"a":[{"name":1,"NAME":2}]}', 400],
    ["POST /notes/all", "{}", 403],
    ["POST /notes/%61ll", "{}", 400],
    ["POST /notes/ALL", "{}", 400],
    ["POST /notes/1%2Fdelete", "{}", 400],
    ["POST /users/1%2Funlisted", "{}", 400],
    ["POST /users/1%5cunlisted", "{}", 400],
    ["POST /users/%2F1%2Funlisted", "{}", 400],
    ["POST /chio/tools/s/%2Ffree", "{}", 400],
    ["POST /chio/tools/s/free%2F", "{}", 400],
    ["POST /chio/tools/s%5C/free", "{}", 400],
    ["POST /chio/tools/s/group%2Ffree", "{}", 403],
    ["POST /notes/..%2Fadmin", "{}", 400],
    ["POST /notes/..;", "{}", 400],
    ["POST /notes/a%00", "{}", 400],
    ["POST /%6dcp", "{}", 400],
    ["POST /chio%2Ftools%2Fs%2Fforbidden", "{}", 400],
    ["POST /notes/1?id=2", "{}", 400],
    ["POST /notes/1?a=1&%61=2", "{}", 400],
    ["POST /notes/1?a=1", '{"A":2}', 400],
    ["POST /notes/1", '{"a":1,"a":2}', 400],
    ["POST /notes/1", '{"desk":1,"de\u017f\u212a":2}', 400],
    ["POST /notes/1?to[]=x", "{}", 400],
    ["POST /notes/1?user_id=1&user.id=2", "{}", 400],
    ["POST /notes/1?a.b=1&A+b=2", "{}", 400],
    ["POST /notes/1", '{"Ab":1,"aB":2}', 400],
    ["POST /notes/1?user+id=1", '{"user_id":2}', 400],
    ["POST /notes/1?_method=DELETE", "{}", 400],
    ["POST /notes/1?.method=DELETE", "{}", 400],
    ["POST /notes/1?_METHOD=DELETE", "{}", 400],
    ["POST /chio/tools/s/free", '{"_method":"DELETE"}', 400],
    ["POST /chio/tools/s/free", '{"env":1,"ENV":2}', 400],
    ["POST /chio/tools/s/t", '{"path":"/w","env":{"a":1,"A":2}}', 400],
    ["POST /notes/1", '{"other":{"env":{"a":1,"A":2}}}', 400],
    ["GET /LIST", null, 400],
    ["GET /List/1", null, 400],
    ["POST /notes/1?chio_capability=x", "{}", 400],
    ["POST /notes/1?a=%zz", "{}", 400],
    ["POST /notes/1", "[]", 400],
    ["POST /notes/1", "null", 400],
    ["POST /notes/1", "{} {}", 400],
    ["PUT /files/%2Fw%2Fa", '{"dest":"/etc"}', 403],
  ])("%s with %s is %d", async (line, body, status) => {
    expect((await send(line, body)).status).toBe(status);
    expect([...upstream.seen, ...asked]).toEqual([]);
  });

  test("passes a body that is not JSON only on an opaque route, and never a compressed one", async () => {
    for (const type of ["text/plain", "application/jsonx", "application/json, text/plain"])
      expect((await stopped("POST /notes/1", "{}", { "content-type": type })).status).toBe(415);
    const gzip = { "content-encoding": "gzip" };
    const csv = { "content-type": "text/csv" };
    expect((await stopped("POST /notes/1", gzipSync("{}"), gzip)).status).toBe(415);
    expect((await stopped("PUT /files/%2Fw", gzipSync("a"), { ...csv, ...gzip })).status).toBe(415);
    await send("PUT /files/%2Fw%2Fa", "/etc,b", csv);
    expect(upstream.seen).toMatchObject([
      { path: "/files/%2Fw%2Fa", body: "/etc,b", headers: csv },
    ]);
  });

  test.each([
    ["application/json, application/json", 415],
    ["application/json; charset=utf-8, text/plain", 415],
    ["text/plain, text/csv", 415],
    ["text/plain; a=application/json", 415],
    ["text/json", 403],
    ["text/x-json", 403],
  ])("on an opaque route, JSON sent as %s is %d", async (type, status) => {
    const headers = { "content-type": type };
    expect((await stopped("PUT /files/%2Fw", '{"dest":"/etc"}', headers)).status).toBe(status);
  });

  test.each([
    ["GET /list", null],
    ["GET /list/", null],
    ["GET /List", null],
    ["GET /list/1/", null],
    ["POST /notes/1", '{"env":{"http_proxy":1,"HTTP_PROXY":1}}'],
    ["POST /chio/tools/s/free", '{"env":{"http_proxy":1,"HTTP_PROXY":1}}'],
  ])("%s with %s can be no other call, and runs", async (line, body) => {
    expect((await send(line, body)).status).toBe(200);
  });

  test("drops an Authorization that holds the token in any way", async () => {
    const encoded = Buffer.from(token).toString("base64url");
    for (const authorization of [
      `Bearer ${encoded}, Bearer app`,
      `Bearer app, Bearer ${encoded}`,
      `DPoP ${encoded}`,
      `DPoP ${token}`,
      `Token token="${encoded}"`,
      encoded,
    ]) {
      await send("POST /notes/1", "{}", { authorization });
      expect(upstream.seen.pop().headers).not.toHaveProperty("authorization");
    }
  });

  test("answers 413 to a body that never ends", async () => {
    let chunks = 0;
    const body = new ReadableStream({
      async pull(controller) {
        // It stalls past the limit, so a gate that waits for the rest never answers.
        if (chunks++ < 3) controller.enqueue(new Uint8Array(65_536));
      },
    });
    expect((await stopped("POST /notes/1", body)).status).toBe(413);
  });

  test("keeps tokens and forged or rerouting headers from the upstream", async () => {
    const parent = mintParent();
    const child = canonical(mintChild(parent, { id: "é😀" }));
    const dropped = {
      "x-chio-capability": Buffer.from(child).toString("latin1"),
      "x-chio-parent-capability": canonical(parent),
      authorization: `Bearer ${Buffer.from(child).toString("base64url")}`,
      x_capgate_verdict: "forged",
      "x-http-method-override": "DELETE",
      "x-http-method": "DELETE",
      x_method_override: "DELETE",
      "x-original-url": "/admin",
      "x-envoy-original-path": "/admin",
      "x-replaced-path": "/admin",
    };
    await send("POST /chio/tools/s/t", "{}", {
      ...dropped,
      "x-capgate-verdict": "{}",
      "x-mine": "1",
    });
    const [{ headers }] = upstream.seen;
    expect(Object.keys(dropped).filter((name) => name in headers)).toEqual([]);
    expect(headers["x-mine"]).toBe("1");
    expect(JSON.parse(headers["x-capgate-verdict"])).toMatchObject({
      capability_id: "é😀",
      authorized: false,
    });
    expect(JSON.stringify(asked)).not.toContain(parent.signature);

    await send("POST /notes/1", "{}", { authorization: "Bearer the-apps-own" });
    expect(upstream.seen[1].headers.authorization).toBe("Bearer the-apps-own");
  });

  test("takes a token of 22 KB", async () => {
    const grants = Array.from({ length: 350 }, (_, index) =>
      grant([], { tool_name: `tool${index}` }),
    );
    const large = canonical(mint({ scope: { grants } }));
    expect(large.length).toBeGreaterThan(22_000);
    expect(
      (await send("POST /chio/tools/s/tool349", "{}", { "x-chio-capability": large })).status,
    ).toBe(200);
  });

  test.each([
    ["false", () => false],
    ['"true"', () => "true"],
    ["1", () => 1],
    ["an object", () => ({ authorized: true })],
    ["a throw", () => Promise.reject(new Error("down"))],
    ["a late yes", () => new Promise((resolve) => setTimeout(resolve, 1500, true))],
  ])("takes %s from the authority for a no", async (_, given) => {
    answer = given;
    expect(await stopped("POST /notes/1", "{}")).toMatchObject({
      status: 403,
      verdict: "pending_approval",
    });
  });

  test("runs a limited grant only if the authority enforces that limit", async () => {
    const limited = (limit) => ({ "x-chio-capability": canonical(mintGrants(grant([], limit))) });
    const money = { units: 1, currency: "USD" };
    for (const limit of [
      { max_invocations: 1 },
      { max_total_cost: money },
      { max_cost_per_invocation: money },
    ])
      expect((await stopped("POST /chio/tools/s/t", "{}", limited(limit))).status).toBe(409);
    expect(asked).toEqual([]);
    expect(
      (await send("POST /chio/tools/s/t", "{}", limited({ dpop_required: true }))).status,
    ).toBe(200);
  });

  test("gives the redacted diagnostic as a download", async () => {
    const response = await send("GET /files/%2Fetc?note=secret", null, {
      "x-capgate-diagnostic": "1",
    });
    expect(response.status).toBe(403);
    expect(response.headers.get("content-disposition")).toContain("attachment");
    const text = await response.text();
    expect(JSON.parse(text)).toMatchObject({
      schema: "capgate.diagnostic.v1",
      verdict: { code: "out_of_scope" },
    });
    expect(text).not.toMatch(new RegExp(`secret|${JSON.parse(token).signature}`));
  });

  test("logs one line for each decision, without token or arguments", async () => {
    await send("POST /notes/secret?secret=secret", '{"a":"secret"}', {
      "idempotency-key": "logged",
    });
    await send("GET /files/secret", null, { "idempotency-key": "logged" });
    const lines = () =>
      gate
        .log()
        .split("\n")
        .filter((line) => line.includes("logged"));
    await expect.poll(() => lines().length).toBe(2);
    expect(lines().map((line) => JSON.parse(line))).toMatchObject([
      {
        event: "capgate.decision",
        outcome: "authorized",
        tool_name: "free",
        capability_id: "token",
      },
      { outcome: "denied", code: "out_of_scope" },
    ]);
    expect(gate.log()).not.toMatch(new RegExp(`secret|${JSON.parse(token).signature}`));
  });

  test("with no authority, a pass is 409", async ({ onTestFinished }) => {
    const alone = await start({ trustedIssuers: [issuer.hex] });
    onTestFinished(alone.stop);
    const headers = { "x-chio-capability": token, origin: "https://app.example" };
    const response = await alone.fetch("/chio/tools/s/free", { method: "POST", headers });
    expect(response.status).toBe(409);
    expect(response.headers.has("access-control-allow-origin")).toBe(false);
    expect(await response.json()).toMatchObject({
      error: "chio_approval_required",
      verdict: "pending_approval",
    });
  });
});

test("a path under /chio/tools/ that a route of parameters also fits is refused", async () => {
  const gate = createGate({
    trustedIssuers: [issuer.hex],
    routes: [route("DELETE", "/:org/:repo/:kind/:id", "forbidden")],
    log: false,
  });
  const statusOf = async (method) => {
    const init = { method, headers: { "x-chio-capability": token } };
    return (await gate.fetch(new Request("http://gate.test/chio/tools/s/free", init))).status;
  };
  expect([await statusOf("DELETE"), await statusOf("POST")]).toEqual([400, 409]);
});

test("a token of Chio's has to keep to a route's query only if the route lists one", async () => {
  const statusOn = async (more) => {
    const routes = [{ ...route("POST", "/files", "t"), ...more }];
    const options = { routes, authorize: () => true, upstream: () => new Response("ran") };
    const gate = createGate({ trustedIssuers: [issuer.hex], log: false, ...options });
    const init = { method: "POST", headers: { "x-chio-capability": token } };
    return (await gate.fetch(new Request("http://gate.test/files?path=/w/a", init))).status;
  };
  const statuses = await Promise.all([{}, { query: ["path"] }, { query: [] }].map(statusOn));
  expect(statuses).toEqual([200, 200, 400]);
});
