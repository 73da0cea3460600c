import { once } from "node:events";
import { connect } from "node:http2";
import { Readable } from "node:stream";
import multipart from "@fastify/multipart";
import { capgate } from "capgate/fastify";
import Fastify from "fastify";
import { expect, onTestFinished, test } from "vitest";
import { token } from "./cases.ts";
import { DEFAULTS, untilTheEnd } from "./frameworks.ts";
import { fastifyOnLoopback } from "./support.ts";

const headers = { "x-chio-capability": token };
const NOTE = { text: "hi", amount: 1, dry_run: true };
const echo = async ({ body, capgate }) => ({ body, checked: capgate.call.arguments });
const statusOf = async (app, url, more) => (await app.inject({ url, headers, ...more })).statusCode;

test("it covers routes that were declared before it, and those of other plugins", async () => {
  const app = Fastify().get("/notes/:id", echo);
  app.register(async (child) => child.get("/admin", echo));
  app.register(capgate(DEFAULTS));
  const urls = ["/notes/1", "/notes/secret", "/admin"];
  expect(await Promise.all(urls.map((url) => statusOf(app, url)))).toEqual([200, 403, 404]);
});

test("inside a plugin it covers that plugin alone, by whole paths", async () => {
  const routes = [{ method: "GET", path: "/api/notes/:id", server_id: "notes", tool_name: "read" }];
  const api = async (child) =>
    child.register(capgate, { ...DEFAULTS, routes }).get("/notes/:id", echo);
  const app = Fastify()
    .register(api, { prefix: "/api" })
    .get("/open", async () => "ran");
  const urls = ["/api/notes/1", "/api/notes/secret", "/open"];
  expect(await Promise.all(urls.map((url) => statusOf(app, url)))).toEqual([200, 403, 200]);
});

test("a bad option stops the application from starting", async () => {
  await expect(Fastify().register(capgate, {}).ready()).rejects.toThrow("give authorize");
});

test("an injected body is checked, and reaches the handler", async () => {
  const app = Fastify().register(capgate(DEFAULTS)).post("/notes/:id", echo);
  const post = (payload) => app.inject({ method: "POST", url: "/notes/1", headers, payload });
  for (const text of ["hi", "a".repeat(200_000)])
    expect((await post({ ...NOTE, text })).json().body).toEqual({ ...NOTE, text });
  expect((await post({ ...NOTE, amount: 99 })).statusCode).toBe(403);
});

test("an injected stream with no length is checked too", async () => {
  const app = Fastify().register(capgate(DEFAULTS)).post("/notes/:id/archive", echo);
  const payload = Readable.from(['{"admin":true}']);
  const more = {
    method: "POST",
    payload,
    headers: { ...headers, "content-type": "application/json" },
  };
  expect(await statusOf(app, "/notes/7/archive", more)).toBe(403);
});

test("where a semicolon starts the query, what follows is checked as the query", async () => {
  const app = Fastify({ routerOptions: { useSemicolonDelimiter: true } });
  app.register(capgate(DEFAULTS)).get("/notes/:id", echo);
  expect(await statusOf(app, "/notes/1;all=1")).toBe(403);
});

test("it checks the URL that rewriteUrl has made", async () => {
  const app = Fastify({ rewriteUrl: () => "/notes/secret" });
  expect(await statusOf(app.register(capgate(DEFAULTS)).get("/notes/:id", echo), "/notes/1")).toBe(
    403,
  );
});

test("a route's schema for errors does not cut a deny short", async () => {
  const schema = { response: { 403: { type: "object", properties: {} } } };
  const app = Fastify().register(capgate(DEFAULTS)).get("/notes/:id", { schema }, echo);
  expect((await app.inject({ url: "/notes/secret", headers })).json().code).toBe("out_of_scope");
});

test("over HTTP/2, a body with no length is checked", async () => {
  const app = Fastify({ http2: true }).register(capgate(DEFAULTS)).post("/notes/*", echo);
  const session = connect(await app.listen({ host: "127.0.0.1", port: 0 }));
  onTestFinished(() => new Promise((resolve) => session.close(() => resolve(app.close()))));
  async function post(path, json) {
    const stream = session.request({
      ":method": "POST",
      ":path": path,
      "content-type": "application/json",
      ...headers,
    });
    const [head] = await once(stream.end(JSON.stringify(json)), "response");
    return [head[":status"], JSON.parse(Buffer.concat(await stream.toArray())).body];
  }
  for (const note of [NOTE, { ...NOTE, text: "a".repeat(200_000) }])
    expect(await post("/notes/1", note)).toEqual([200, note]);
  expect(await post("/notes/7/archive", { admin: true })).toEqual([403, undefined]);
  expect(await post("/notes/7/archive", undefined)).toEqual([200, undefined]);
});

test("an upload reaches the plugin that reads the raw request", async () => {
  const app = Fastify().register(capgate(DEFAULTS)).register(multipart);
  app.put("/files/:name", async (request) => (await (await request.file()).toBuffer()).length);
  const body = new FormData();
  body.set("file", new Blob([Buffer.alloc(500_000, 0xff)]));
  const url = `${await untilTheEnd(fastifyOnLoopback(app))}/files/a.png`;
  expect(await (await fetch(url, { method: "PUT", body, headers })).json()).toBe(500_000);
});
