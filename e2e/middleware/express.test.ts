import { createHash } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { capgate } from "capgate/express";
import express from "express";
import express4 from "express4";
import multer from "multer";
import { expect, test, vi } from "vitest";
import { token } from "./cases.ts";
import { DEFAULTS, untilTheEnd } from "./frameworks.ts";
import { onLoopback, sendRaw, tokenFor } from "./support.ts";

const ANYTHING = await tokenFor("servers: { notes: [{ tools: '*', arguments: any }] }");
const NOTE = '{ "text": "hi", "amount": 1, "dry_run": true }';
const gate = (options) => capgate({ ...DEFAULTS, ...options });
const echo = ({ body, capgate }, res) => res.json({ body, checked: capgate?.call.arguments });

async function sender(app, as = token) {
  const origin = await untilTheEnd(onLoopback(app));
  const send = async (url, body, type = "application/json") => {
    const headers = [["x-chio-capability", as], ...(body ? [["content-type", type]] : [])];
    const { status, text } = await sendRaw(origin, {
      method: body ? "POST" : "GET",
      url,
      headers,
      body,
    });
    return { status, ...(text.startsWith("{") && JSON.parse(text)) };
  };
  return Object.assign(send, { origin });
}

test("under a mount, routes are whole paths", async () => {
  const routes = ["/api", "/api/notes/:id"].map((path) => ({
    method: "GET",
    path,
    server_id: "notes",
    tool_name: "read",
  }));
  const router = express.Router().use(gate({ routes }), echo);
  const send = await sender(express().use("/api", router), ANYTHING);
  expect(await send("/api/notes/1")).toEqual({ status: 200, checked: { id: "1" } });
  expect(await send("/api?a=b")).toEqual({ status: 200, checked: { a: "b" } });
  for (const url of [
    "/api/",
    "/API/notes/1",
    "/api//notes/1",
    "/api/notes/1/",
    "http://a/api/notes/1",
  ])
    expect((await send(url)).error, url).toMatch(/not_found|invalid_encoding/);
});

test("a route that leaves out the mount is told so", async () => {
  const send = await sender(express().use("/api", gate(), echo));
  expect((await send("/api/notes/1")).message).toContain("whole paths, with any mount's prefix");
});

test("it checks the URL that earlier middleware has made, since Express routes by that", async () => {
  const rewrite = (req, _, next) => next(void Object.assign(req, { url: "/notes/secret" }));
  const send = await sender(express().use(rewrite, gate(), echo));
  expect((await send("/notes/1")).code).toBe("out_of_scope");
});

test("in Express 4, a query that a rewrite has dropped does not reach the handler", async () => {
  const rewrite = (req, _, next) => next(void Object.assign(req, { url: req.path.toLowerCase() }));
  const send = await sender(express4().use(rewrite, gate(), ({ query }, res) => res.json(query)));
  expect(await send("/Notes/1?all=1")).toEqual({ status: 200 });
});

test("it works on one route, and says so if a request meets it twice", async () => {
  const once = await sender(express().get("/notes/:id", gate(), echo));
  expect([(await once("/notes/1")).status, (await once("/NOTES/1")).status]).toEqual([200, 404]);
  const twice = await sender(express().use(gate(), gate(), echo));
  expect(await twice("/notes/1")).toMatchObject({ status: 500, error: "checked_twice" });
});

test("a later parser sees the very bytes, and keeps its own limit", async () => {
  const seen = [];
  const parser = express.json({ limit: 60, verify: (_req, _res, bytes) => seen.push(`${bytes}`) });
  const send = await sender(express().set("env", "test").use(gate(), parser, echo));
  expect([(await send("/notes/1", NOTE)).status, seen]).toEqual([200, [NOTE]]);
  expect((await send("/notes/1", NOTE.padEnd(61))).status).toBe(413);
});

test.each(["text/json", "application/merge-patch+json"])(
  "a body of the type %s, which the parser skips, still reaches the handler",
  async (type) => {
    const send = await sender(express().use(express.json(), gate(), express.json(), echo));
    expect((await send("/notes/1", NOTE, type)).body).toEqual(JSON.parse(NOTE));
  },
);

test.each(["raw", "text"])("after the parser %s, its bytes are checked", async (name) => {
  const send = await sender(express().use(express[name]({ type: "*/*" }), gate(), echo));
  expect((await send("/notes/1", NOTE)).checked).toEqual({ id: "1", ...JSON.parse(NOTE) });
  expect((await send("/notes/1", NOTE.replace("1", "99"))).code).toBe("out_of_scope");
});

test("a string that holds JSON is not taken for that JSON", async () => {
  const send = await sender(express().use(express.json({ strict: false }), gate(), echo));
  expect((await send("/notes/1", JSON.stringify(NOTE))).error).toBe("invalid_json");
});

test("a body that earlier middleware has changed is checked as it is now", async () => {
  const raise = (req, _, next) => next(void Object.assign(req.body, { amount: 99 }));
  const send = await sender(express().use(express.json(), raise, gate(), echo));
  expect((await send("/notes/1", NOTE)).code).toBe("out_of_scope");
});

test("a body that earlier middleware has taken is an error that says so", async () => {
  const drain = (req, _, next) => req.resume().on("end", next);
  const send = await sender(express().use(drain, gate(), echo));
  expect(await send("/notes/1", NOTE)).toMatchObject({ status: 500, error: "body_consumed" });
});

test("so is one that earlier middleware is still reading", async () => {
  const tap = (req, _, next) => next(void req.on("data", () => {}));
  const { origin } = await sender(express().use(tap, gate(), express.json(), echo));
  const headers = { "x-chio-capability": token, "content-type": "application/json" };
  const sent = request(`${origin}/notes/1`, { method: "POST", headers });
  sent.flushHeaders();
  setTimeout(() => sent.end(NOTE), 200);
  const [response] = await once(sent, "response");
  expect(JSON.parse(Buffer.concat(await response.toArray())).error).toBe("body_consumed");
});

test.each([true, false])("after the app's own timeout, a late %s does nothing", async (ruling) => {
  const [handle, onError] = [vi.fn(), vi.fn((_error, _req, _res, _next) => {})];
  const authorize = vi.fn(({ req }) =>
    once(req.res.status(503).end(), "finish").then(() => ruling),
  );
  const send = await sender(express().use(gate({ authorize }), handle, onError));
  expect((await send("/notes/1")).status).toBe(503);
  expect(authorize).toHaveResolved();
  expect([handle.mock.calls.length, onError.mock.calls.length]).toEqual([0, 0]);
});

test("authorize is told the whole URL under a mount", async () => {
  const routes = [{ method: "GET", path: "/api/notes/:id", server_id: "notes", tool_name: "read" }];
  const authorize = vi.fn(() => true);
  const send = await sender(
    express().use("/api", express().use(gate({ routes, authorize }), echo)),
  );
  expect((await send("/api/notes/1")).status).toBe(200);
  expect(authorize.mock.calls[0][0].request.url).toBe(`${send.origin}/api/notes/1`);
});

test.each([
  ["after", (upload) => [gate(), upload]],
  ["before", (upload) => [upload, gate()]],
])("an upload reaches multer %s it whole", async (_, arrange) => {
  const hashOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
  const app = express().use(arrange(multer().single("file")), ({ file }, res) =>
    res.send(hashOf(file.buffer)),
  );
  const bytes = Buffer.from(Array.from({ length: 3_000_000 }, (_, index) => index % 251));
  const body = new FormData();
  body.set("file", new Blob([bytes]));
  const init = { method: "PUT", body, headers: { "x-chio-capability": token } };
  expect(await (await fetch(`${(await sender(app)).origin}/files/a.png`, init)).text()).toBe(
    hashOf(bytes),
  );
});

test("on a public path, a header cannot change the method either", async () => {
  const app = express().use(gate({ public: ["/health"] }), (req, res) =>
    res.json(req.headersDistinct),
  );
  const headers = { "x-http-method-override": "DELETE", authorization: "Basic YTpi" };
  const seen = await (await fetch(`${(await sender(app)).origin}/health`, { headers })).json();
  expect([seen["x-http-method-override"], seen.authorization]).toEqual([undefined, ["Basic YTpi"]]);
});

test("authorize is given Express's request", async () => {
  const signIn = (req, _, next) => next(void Object.assign(req, { user: "ops" }));
  const send = await sender(
    express().use(signIn, gate({ authorize: ({ req }) => req.user === "ops" }), echo),
  );
  expect((await send("/notes/1")).status).toBe(200);
});

test.each([[[]], [["{}"]], [undefined]])(
  "a handler that waits for the end of %j gets it",
  async (body) => {
    const app = express().use(gate(), (req, res) => req.resume().on("end", () => res.end("ended")));
    const headers = Object.entries({
      "x-chio-capability": token,
      "content-type": "application/json",
    });
    const request = { method: "POST", url: "/notes/7/archive", headers, body };
    expect((await sendRaw((await sender(app)).origin, request)).text).toBe("ended");
  },
);
