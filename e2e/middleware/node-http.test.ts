// What Express and Fastify share: the request and the reply of `node:http`.

import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:http2";
import { Readable } from "node:stream";
import { setTimeout as pause } from "node:timers/promises";
import { capgate as forExpress } from "capgate/express";
import { capgate as forFastify } from "capgate/fastify";
import express from "express";
import Fastify from "fastify";
import serverless from "serverless-http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { token } from "./cases.ts";
import { DEFAULTS, untilTheEnd } from "./frameworks.ts";
import { fastifyOnLoopback, onLoopback } from "./support.ts";

const NOTE = { text: "hi", amount: 1, dry_run: true };
const headers = { "x-chio-capability": token, "content-type": "application/json" };
const OPTIONS = { ...DEFAULTS, mcp: { path: "/mcp", server_id: "notes" } };
const CALL = JSON.stringify({
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name: "search", arguments: {} },
});

/** Each has the middleware, and one handler that is given the parsed body and Node's reply. */
const APPS = {
  Express: (handle) =>
    express().use(forExpress(OPTIONS), express.json({ limit: "1mb" }), ({ body }, res) =>
      handle(body, res),
    ),
  Fastify: (handle, settings) =>
    Fastify(settings)
      .register(forFastify(OPTIONS))
      .all("*", ({ body }, reply) => void handle(body, reply.hijack().raw)),
};
const listen = (app) => untilTheEnd(app.inject ? fastifyOnLoopback(app) : onLoopback(app));
const echo = (body, response) => response.end(JSON.stringify(body));

/** A handler that writes 64 MB of events as fast as it is let. */
function flood() {
  const state = { events: 0, isOver: false };
  function* events() {
    while (state.events++ < 1000) yield `data: ${"a".repeat(65_536)}\n\n`;
  }
  const handle = (_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    Readable.from(events()).pipe(response);
    response.on("close", () => Object.assign(state, { isOver: true }));
  };
  async function untilStalled() {
    for (let before; before !== state.events; await pause(200)) before = state.events;
    return state.events;
  }
  return { handle, state, untilStalled };
}

describe.each(Object.entries(APPS))("in %s", (_, appWith) => {
  test("a slow client that expects 100 is served, again and again on one connection", async () => {
    const url = await listen(appWith(echo));
    const answers = [];
    for (const amount of [1, 99, 2]) {
      const init = { method: "POST", headers: { ...headers, expect: "100-continue" } };
      const sent = request(`${url}/notes/1`, init);
      await once(sent, "continue");
      for (const piece of JSON.stringify({ ...NOTE, amount }).match(/.{1,9}/g))
        await pause(2, sent.write(piece));
      const [response] = await once(sent.end(), "response");
      const { amount: got, code } = JSON.parse(Buffer.concat(await response.toArray()));
      answers.push([got ?? code, sent.reusedSocket]);
    }
    expect(answers).toEqual([
      [1, false],
      ["out_of_scope", true],
      [2, true],
    ]);
  });

  test("an MCP server is held back by a slow client, and goes on when it reads", async () => {
    const { handle, untilStalled } = flood();
    const sent = request(`${await listen(appWith(handle))}/mcp`, { method: "POST", headers });
    const [response] = await once(sent.end(CALL), "response");
    expect(await untilStalled()).toBeLessThan(500);
    expect(await response.reduce((sum, { length }) => sum + length, 0)).toBe(1000 * 65_544);
  });

  test("an MCP client may leave in mid-reply", async () => {
    const { handle, state } = flood();
    const sent = request(`${await listen(appWith(handle))}/mcp`, { method: "POST", headers });
    const [response] = await once(sent.end(CALL), "response");
    await once(response, "data");
    sent.destroy();
    await vi.waitFor(() => expect(state.isOver).toBe(true));
  });
});

test("over HTTP/2 too, an MCP server is held back by a slow client", async () => {
  const { handle, untilStalled } = flood();
  const app = APPS.Fastify(handle, { http2: true });
  const session = connect(await app.listen({ host: "127.0.0.1", port: 0 }));
  onTestFinished(() => [session.destroy(), app.close()][1]);
  const stream = session.request({ ":method": "POST", ":path": "/mcp", ...headers });
  await once(stream.end(CALL), "response");
  expect(await untilStalled()).toBeLessThan(500);
  expect(await stream.reduce((sum, { length }) => sum + length, 0)).toBe(1000 * 65_544);
});

test("an MCP reply that Fastify itself sends is filtered, even when it is injected", async () => {
  const result = { tools: [{ name: "search" }, { name: "hidden" }] };
  const app = Fastify().register(forFastify(OPTIONS));
  app.post("/mcp", async () => ({ jsonrpc: "2.0", id: 1, result }));
  const payload = { jsonrpc: "2.0", id: 1, method: "tools/list" };
  const reply = await app.inject({ method: "POST", url: "/mcp", headers, payload });
  expect(reply.json().result.tools).toMatchObject([{ name: "search" }]);
});

test("on Lambda, the body of serverless-http is checked", async () => {
  const handler = serverless(APPS.Express(echo));
  const post = (path, json) =>
    handler({ httpMethod: "POST", path, headers, body: JSON.stringify(json) }, {});
  expect((await post("/notes/7/archive", { admin: true })).statusCode).toBe(403);
  for (const note of [NOTE, { ...NOTE, text: "a".repeat(200_000) }])
    expect(JSON.parse((await post("/notes/1", note)).body)).toEqual(note);
});

test("a handler can give the request to fetch", async () => {
  const app = express().use(forExpress(OPTIONS), async (req, res) =>
    res.end(await new Request("http://a", { method: "POST", body: req, duplex: "half" }).text()),
  );
  const init = { method: "POST", headers, body: JSON.stringify(NOTE) };
  expect(await (await fetch(`${await listen(app)}/notes/1`, init)).json()).toEqual(NOTE);
});
