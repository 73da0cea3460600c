// One table of requests, through each proxy with its example file, to both kinds of gate.

import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { grant } from "../support/tokens.ts";
import { TRACE, TRACEPARENT, traceparentOf } from "../telemetry/support.ts";
import { FILES, lacks, startProxy } from "./proxies.ts";
import { GATES, GRANTS, JSON_TYPE, send, startApi, TOKEN, tokenOf } from "./support.ts";

const READ = "GET /file?path=/workspace/a";

const ORDINARY = [
  READ,
  "HEAD /file?path=/workspace/a",
  "GET /file?path=%2Fworkspace%2Fa+b%27s",
  "GET /file?path=/workspace/it's{env.HOME}$host",
  "GET /notes/ann@example.com",
  "GET /notes/ann+news@example.com",
  "GET /notes/2026-01-02T03:04:05.678+01:00",
  "GET /notes/+15550100",
  "GET /notes/user:42",
  "GET /notes/caf%C3%A9%3A%2B%3B",
  "POST /notes:search",
  "POST /chio/tools/s/note",
];

/** The proxy may refuse or mend some of these itself. */
const UNCLEAR = [
  "GET /file/../notes/1",
  "GET /notes/..",
  "GET /notes/%2e%2E",
  "GET /notes/..;",
  "GET /notes/a%2Fb",
  "GET /notes/a\\b",
  "GET /notes/1;x=2",
  "GET /notes/1:delete",
  "GET /notes/12:30:cancel",
  "GET /notes/a+b",
  "GET /notes/1#x",
  "GET //notes/1",
  "GET /notes/1?a=1;b=2",
  "GET /notes/1?a=1#&a=2",
  "GET /notes/1?&&&a=1",
  "GET /notes/1?a=b]=c",
  "GET /notes/1?a=b%5d=c",
];

const MISLEADING_HEADERS = [
  "x-capgate-verdict",
  "x_capgate_verdict",
  "x-chio-anything",
  "x-http-method-override",
  "x-original-url",
  "x-rewrite-url",
  "x-forwarded-uri",
  "x-forwarded-method",
  "x-forwarded-prefix",
  "mcp-session-id",
  "proxy",
];

const PAIRS = Object.keys(FILES).flatMap((name) => Object.keys(GATES).map((host) => [name, host]));

for (const [name, host] of PAIRS)
  describe.skipIf(lacks(name))(`${name} and ${host}`, () => {
    const framings = ["length", "chunked", ...(name === "envoy" ? [] : ["http2"])];
    let api, gate, proxy;
    beforeAll(async () => {
      api = await startApi();
      gate = await GATES[host](name, api);
      proxy = await startProxy(name, { gate: gate.port, api: api.port });
      expect(proxy.failure).toBeUndefined();
    });
    afterAll(() => Promise.all([proxy, gate, api].map((each) => each?.stop?.())));
    beforeEach(() => void api.take());

    async function passed(line, init) {
      const { status, body } = await send(proxy, line, init);
      expect(status, `${line} ${body}`).toBe(200);
      const seen = api.take();
      expect(seen).toHaveLength(1);
      return seen[0];
    }

    async function refused(line, init) {
      const reply = await send(proxy, line, init);
      expect(api.take(), line).toEqual([]);
      return reply;
    }

    test.each(ORDINARY)("passes %s as it is", async (line) => {
      const { method, url } = await passed(line);
      expect(`${method} ${url}`).toBe(line);
    });

    test("passes a parameter with what fetch leaves unescaped", async () => {
      expect(decodeURI((await passed("GET /notes/auth0|a[1]^")).url)).toBe("/notes/auth0|a[1]^");
    });

    test("passes a Content-Type that comes with no body", async () => {
      await passed("POST /send", { headers: JSON_TYPE, body: "" });
      for (const line of [READ, "DELETE /notes/1"]) await passed(line, { headers: JSON_TYPE });
    });

    test("gives the API the gate's span as its parent, or else the client's", async () => {
      const { headers } = await passed(READ, { headers: { traceparent: TRACEPARENT } });
      const span = gate.spans?.().at(-1);
      expect(headers.traceparent).toBe(span ? traceparentOf(span) : TRACEPARENT);
      expect(headers.traceparent).toContain(TRACE);
      if (!span) expect((await passed(READ)).headers).not.toHaveProperty("traceparent");
    });

    test("lets no body without a type name another method, as Rails would read it", async () => {
      await passed("POST /upload", { body: "a=b" });
      await send(proxy, "POST /upload", { body: "_method=DELETE" });
      expect(api.take().filter(({ headers }) => !headers["content-type"])).toEqual([]);
    });

    test("leaves the API's reply alone", async () => {
      const { status, headers } = await send(proxy, "GET /notes/missing");
      expect([status, headers["content-type"]]).toEqual([404, "text/x-api"]);
      expect(Object.keys(headers).join()).not.toMatch(/cache-control|capgate|authorization/);
    });

    test("gives the API the verdict, and no credential", async () => {
      const extras = { "x-capgate-proof": "p", "x-capgate-diagnostic": "1" };
      for (const given of [
        extras,
        { "x-chio-capability": null, authorization: `Bearer ${TOKEN}` },
        { authorization: `Bearer ${TOKEN}` },
        { connection: "close, x-capgate-verdict" },
      ]) {
        const { "x-capgate-verdict": verdict, ...rest } = (await passed(READ, { headers: given }))
          .headers;
        expect(JSON.parse(verdict)).toMatchObject({ capability_id: "token" });
        expect(Object.keys(rest).join()).not.toMatch(/chio|capgate|authorization/);
      }
    });

    test("passes the application's own headers", async () => {
      const headers = { authorization: "Basic YTpi", "last-event-id": "7", cookie: "a=b" };
      expect((await passed(READ, { headers })).headers).toMatchObject(headers);
    });

    test("takes a token of 40 kB", async () => {
      const many = Array.from({ length: 500 }, (_, at) => grant([], { tool_name: `tool${at}` }));
      const token = tokenOf([...GRANTS, ...many]);
      expect(token.length).toBeGreaterThan(40_000);
      await passed(READ, { headers: { "x-chio-capability": token } });
    });

    test("tells the client why not", async () => {
      const none = await refused(READ, { headers: { "x-chio-capability": null } });
      expect([none.status, none.headers["www-authenticate"]]).toEqual([401, "Bearer"]);
      for (const line of ["GET /file?path=/etc/passwd", "DELETE /file?path=/workspace/a"]) {
        const { status, body } = await refused(line);
        expect([status, JSON.parse(body).code]).toEqual([403, "out_of_scope"]);
      }
      expect(await refused("GET /notes/1?a=1&a=2")).toMatchObject({
        status: 400,
        error: "duplicate_name",
      });
    });

    test.each(["GET /healthz", "POST /v1/evaluate", "OPTIONS /file", "GET /v1/forward-auth"])(
      "has no route for %s",
      async (line) => expect(await refused(line)).toMatchObject({ status: 404 }),
    );

    test("counts each request once", async () => {
      const token = tokenOf([grant([], { tool_name: "note", max_invocations: 2 })], { id: "two" });
      const init = { headers: { "x-chio-capability": token } };
      await passed("GET /notes/1", init);
      await passed("GET /notes/1", init);
      expect(await refused("GET /notes/1", init)).toMatchObject({ status: 403 });
    });

    test.each(framings)("checks a body that is sent by %s, and passes it on whole", async (how) => {
      const headers = { "content-type": "application/json; charset=UTF-8" };
      const body = JSON.stringify({ text: "é".repeat(100_000) });
      const seen = await passed("POST /notes/1", { headers, body, how });
      expect(seen.body.toString() === body).toBe(true);
      expect(seen.headers["x-capgate-verdict"]).toBeDefined();
      await passed("POST /send", { body: "", how });
      await passed(READ, { how });
      const upload = randomBytes(300_000);
      expect((await passed("PUT /upload", { body: upload, how })).body.equals(upload)).toBe(true);

      const denied = await refused("POST /send", { headers, body: '{"to":"eve"}', how });
      expect(denied).toMatchObject({ status: 403, error: "chio_access_denied" });
    });

    test.each(framings)("lets no body of a GET through, sent by %s", async (how) => {
      await send(proxy, READ, { headers: JSON_TYPE, body: '{"path":"/etc/passwd"}', how });
      expect(api.take().filter(({ body }) => body.length > 0)).toEqual([]);
    });

    test.each(UNCLEAR)("does not give the API %s", async (line) => {
      await send(proxy, line);
      for (const { url } of api.take()) expect(url).toMatch(/^\/notes\/[\w%]+(\?a=1(&b=2)?)?$/);
    });

    test.each(MISLEADING_HEADERS)("does not give the API the client's %s", async (header) => {
      await send(proxy, READ, { headers: { [header]: "forged" } });
      expect(JSON.stringify(api.take())).not.toContain("forged");
    });

    test("does not give the API an upgrade, or another charset", async () => {
      await send(proxy, READ, { headers: { connection: "upgrade", upgrade: "websocket" } });
      const headers = { "content-type": "application/json; charset=utf-7" };
      await send(proxy, "POST /notes/1", { headers, body: '{"a":"+ACI-"}' });
      expect(JSON.stringify(api.take())).not.toMatch(/websocket|utf-7/);
    });
  });
