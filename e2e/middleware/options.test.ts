// The gate's options, and `public`, in each framework.

import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import { generateKey } from "capgate";
import { createAuthority, memoryStore, signingFetch } from "capgate/authority";
import { capgate } from "capgate/express";
import { describe, expect, test, vi } from "vitest";
import { useProvider } from "../oidc/support.ts";
import { useShell } from "../support/shell.ts";
import { canonical, grant, issuer, mintOwn } from "../support/tokens.ts";
import { startSdk } from "../telemetry/sdk.js";
import { SPAN, TRACEPARENT, traceparentOf } from "../telemetry/support.ts";
import { token } from "./cases.ts";
import { DEFAULTS, FRAMEWORKS } from "./frameworks.ts";
import { ROUTES } from "./notes-api.js";
import { sendRaw, tokenFor } from "./support.ts";

const provider = useProvider();
const shell = useShell();
const headers = { "x-chio-capability": token };
const statusOf = async (...request) => (await fetch(...request)).status;

describe.each(FRAMEWORKS)("in %s", (_, start) => {
  test("a public path needs no token, and opens nothing else", async () => {
    const url = await start({
      routes: [...ROUTES, { method: "POST", path: "/login/", server_id: "s", tool_name: "t" }],
      public: ["/", "/notes/help", "/search", "/login", "POST /notes/new", "GET /assets/*"],
    });
    const rows = [
      ["GET /", 200],
      ["GET /notes/help?lang=en", 200],
      ["HEAD /notes/help", 200],
      ["PATCH /notes/help", 200],
      ["POST /notes/new", 200],
      ["GET /search", 200],
      ["GET /assets", 200],
      ["HEAD /assets/css/a%20b.css", 200],
      // A route's handler would take these.
      ["DELETE /notes/help", 401],
      ["GET /notes/new", 401],
      ["POST /login", 404],
      ["GET /NOTES/help", 404],
      ["GET /notes/help/", 404],
      ["POST /assets/a", 404],
      ["GET /assetsx", 404],
      ["GET /assets/../admin", 404],
      ["GET /assets/..%2fadmin", 404],
      ["GET /assets/..%5cadmin", 404],
      ["GET /assets/..;/admin", 404],
    ];
    for (const [line, status] of rows) {
      const [method, path] = line.split(" ");
      expect((await sendRaw(url, { method, url: path })).status, line).toBe(status);
    }
  });

  test("a URL that the framework could read in another way is refused", async () => {
    const url = await start();
    for (const path of ["/notes/1#all=1", "/search?q=a]=b", "/search?q=a%5d=b", "/search?q=%ff"]) {
      const answer = await sendRaw(url, {
        method: "GET",
        url: path,
        headers: Object.entries(headers),
      });
      expect([answer.status, JSON.parse(answer.text).error], path).toEqual([
        400,
        "invalid_encoding",
      ]);
    }
    expect(await statusOf(`${url}/search?${"&".repeat(1000)}q=a`, { headers })).toBe(413);
    expect(
      await statusOf(`${url}/search?${new URLSearchParams({ q: "a[0]=b" })}`, { headers }),
    ).toBe(200);
  });

  test("/v1/evaluate is the application's own path", async () => {
    const body = JSON.stringify({ capability: token, request: {} });
    expect(await statusOf(`${await start()}/v1/evaluate`, { method: "POST", body })).toBe(404);
  });

  test("the handler gets the call and the verdict, which the authority cannot change", async () => {
    const authorize = vi.fn(({ call, request }) => {
      call.arguments.id = "other";
      return request.headers.get("x-tenant") === "blue";
    });
    const url = await start({ authorize }, (_, given) => Response.json(given));
    const response = await fetch(`${url}/notes/1`, { headers: { ...headers, "x-tenant": "blue" } });
    expect(await response.json()).toMatchObject({
      call: { server_id: "notes", tool_name: "read", arguments: { id: "1" } },
      verdict: { verdict: "pending_approval", authorized: false, code: "capability_only" },
    });
    expect(response.headers.get("vary")).toContain("X-Chio-Capability, Authorization");
    expect(await statusOf(`${url}/notes/1`, { headers })).toBe(403);
  });

  test.each([
    ["an authority that throws", { authorize: () => Promise.reject(new Error("down")) }, 403],
    ["one that is silent", { authorize: () => new Promise(() => {}), authorizeTimeoutMs: 20 }, 403],
    ["one that says 1", { authorize: () => 1 }, 403],
    ["a log that throws", { log: () => JSON.parse("") }, 500],
  ])("nothing runs with %s", async (_, options, status) => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const handle = vi.fn();
    expect(await statusOf(`${await start(options, handle)}/notes/1`, { headers })).toBe(status);
    expect(handle).not.toHaveBeenCalled();
  });

  test("the ready authority checks proofs and counts", async () => {
    const { privateKey: key, publicKey: subject } = await generateKey();
    const policy = `
      delegable: true
      servers: { notes: [{ tools: write, arguments: any, max_invocations: 2 }] }`;
    const held = await tokenFor(policy, { subject });
    const authorize = createAuthority({ revocations: false, store: memoryStore() });
    const url = `${await start({ authorize })}/notes/1`;
    const init = {
      method: "POST",
      body: '{"n":1.5}',
      headers: { "content-type": "application/json" },
    };
    const unsigned = { ...init, headers: { ...init.headers, "x-chio-capability": held } };
    expect((await (await fetch(url, unsigned)).json()).code).toBe("proof_required");
    const signed = signingFetch({ key, token: held, routes: ROUTES });
    const answers = await Promise.all([1, 2, 3].map(() => signed(url, init)));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 403]);
  });

  test("a stream ends when its token is revoked", async () => {
    let isRevoked = false;
    const authorize = createAuthority({ revocations: () => isRevoked });
    const endless = new ReadableStream({ start: (stream) => stream.enqueue(Buffer.from("first")) });
    const url = await start({ authorize }, () => new Response(endless));
    const reader = (await fetch(`${url}/notes/1`, { headers })).body.getReader();
    expect(`${Buffer.from((await reader.read()).value)}`).toBe("first");
    vi.spyOn(console, "error").mockImplementation(() => {});
    isRevoked = true;
    const rest = await reader.read().catch(() => ({ done: true }));
    expect(rest.done || `${Buffer.from(rest.value)}`).toSatisfy(
      (end) => end === true || /authority ended/.test(end),
    );
  });

  test("a client that leaves in mid-body runs nothing", async () => {
    const [authorize, log] = [vi.fn(), vi.fn()];
    const url = await start({ authorize, log });
    const socket = connect(new URL(url).port, "127.0.0.1").resume();
    const head = `POST /notes/1 HTTP/1.1\r\nhost: a\r\nx-chio-capability: ${token}\r\n`;
    socket.end(`${head}content-type: application/json\r\ncontent-length: 9\r\n\r\n{}`);
    await once(socket, "close");
    expect(await statusOf(`${url}/notes/secret`, { headers })).toBe(403);
    expect(authorize).not.toHaveBeenCalled();
  });

  test("a client that leaves while the authority thinks runs nothing", async () => {
    const [leaving, handle] = [new AbortController(), vi.fn(() => new Response("ran"))];
    const authorize = vi.fn(async ({ request }) => {
      if (leaving.signal.aborted) return true;
      leaving.abort();
      await Promise.all([once(request.signal, "abort"), pause(100)]);
      return true;
    });
    const url = `${await start({ authorize }, handle)}/notes/1`;
    await expect(fetch(url, { headers, signal: leaving.signal })).rejects.toThrow("abort");
    await vi.waitFor(() => expect(authorize).toHaveResolved());
    expect([await statusOf(url, { headers }), handle.mock.calls.length]).toEqual([200, 1]);
  });

  test("a handler's own Vary does not take the place of the token's", async () => {
    const url = await start({}, () => new Response("ran", { headers: { vary: "Accept" } }));
    const vary = (await fetch(`${url}/notes/1`, { headers })).headers.get("vary");
    expect(vary.split(", ").sort()).toEqual(["Accept", "Authorization", "X-Chio-Capability"]);
  });

  test("on a public path, a header cannot change the request either", async () => {
    const url = await start({ public: ["/health"] }, async (request) =>
      Response.json([await request.text(), ...request.headers].flat()),
    );
    const sent = { "x-original-url": "/admin", authorization: "Basic YTpi" };
    const init = { method: "POST", headers: { ...sent, "content-type": "application/json" } };
    const seen = await (await fetch(`${url}/health`, { ...init, body: "[1]" })).json();
    expect(seen).toEqual(expect.arrayContaining(["[1]", "Basic YTpi"]));
    expect(seen).not.toContain("/admin");
  });

  test("a decision has a span and a count, and the handler is told of the span", async () => {
    const sdk = startSdk();
    const mcp = { path: "/mcp", server_id: "notes" };
    const url = await start({ ...sdk.options, mcp }, async (request) => {
      const result = [request.headers.get("traceparent"), await request.text()];
      return Response.json({ jsonrpc: "2.0", id: 1, result });
    });
    const traced = { ...headers, traceparent: TRACEPARENT, "content-type": "application/json" };
    const message = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "search" } };
    const read = await (await fetch(`${url}/notes/1`, { headers: traced })).json();
    const init = { method: "POST", headers: traced, body: JSON.stringify(message) };
    const called = await (await fetch(`${url}/mcp`, init)).json();
    expect(await statusOf(`${url}/notes/secret`, { headers: traced })).toBe(403);
    expect(sdk.spans().map(({ parent }) => parent.spanId)).toEqual([SPAN, SPAN, SPAN]);
    const [first, second] = sdk.spans().map(traceparentOf);
    expect([read.result[0], called.result[0]]).toEqual([first, second]);
    expect(JSON.parse(called.result[1]).params._meta.traceparent).toBe(second);
    expect((await sdk.series()).map(({ value }) => value)).toEqual([1, 1, 1]);
  });

  test("cors answers a preflight, and lets a page read a deny", async () => {
    const origin = "https://app.example";
    const url = `${await start({ cors: { origins: [origin] } })}/notes/secret`;
    const asking = { origin, "access-control-request-method": "GET" };
    for (const [init, status] of [
      [{ method: "OPTIONS", headers: asking }, 204],
      [{ headers: { ...headers, origin } }, 403],
    ]) {
      const response = await fetch(url, init);
      expect([response.status, response.headers.get("access-control-allow-origin")]).toEqual([
        status,
        origin,
      ]);
      expect(response.headers.get("vary")).toContain("Origin");
    }
  });

  test("with an exchange, a login passes and the handler never sees it", async () => {
    const routes = [{ method: "GET", path: "/files", server_id: "files", tool_name: "read" }];
    const options = { routes, exchange: provider.exchange(), trustedIssuers: undefined };
    const url = await start(options, (request) => Response.json([...request.headers]));
    const jwt = await provider.jwt();
    const read = (path) =>
      fetch(`${url}/files?path=${path}`, {
        headers: { authorization: `Bearer ${jwt}`, "x-copy": jwt },
      });
    const own = await read("/home/ann/a");
    expect([own.status, (await own.text()).includes(jwt)]).toEqual([200, false]);
    expect((await read("/home/bo/a")).status).toBe(403);
    expect(await statusOf(`${url}/.well-known/oauth-protected-resource`)).toBe(200);
  });

  test("with a mediator the shell runs the call, and the handler does not", async () => {
    const { bot } = await shell.tenant();
    const handle = vi.fn();
    const options = {
      trustedIssuers: [issuer.hex],
      authorize: undefined,
      mediator: shell.url,
      routes: [],
    };
    const own = {
      "x-chio-capability": canonical(mintOwn([grant()])),
      "x-capgate-agent-key": bot.key,
    };
    const url = `${await start(options, handle)}/chio/tools/s/t`;
    expect(await statusOf(url, { method: "POST", headers: own })).toBe(200);
    expect([shell.tool.seen.length, handle.mock.calls.length]).toEqual([1, 0]);
  });
});

test.each([
  [{ authorize: undefined }, "give authorize or mediator"],
  [{ upstream: "http://127.0.0.1:1" }, "upstream"],
  [{ public: "/health" }, "public"],
  [{ public: ["health"] }, "a path such as /health"],
  [{ public: ["/docs/:page"] }, "/assets/*"],
  [{ public: ["/*"] }, "which needs a token"],
  [{ public: ["/Notes/*"] }, "could reach"],
  [{ public: ["/files/open/*"] }, "/files/:name"],
  [{ public: ["/chio/*"] }, "/chio/tools/"],
  [{ public: ["/api/*"], mcp: { path: "/api/mcp", server_id: "s" } }, "/api/mcp"],
])("%o is refused at the start", (options, words) => {
  const make = () => capgate({ ...DEFAULTS, ...options });
  expect(make).toThrow(TypeError);
  expect(make).toThrow(words);
});
