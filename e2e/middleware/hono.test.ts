import { setTimeout as pause } from "node:timers/promises";
import { capgate } from "capgate/hono";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { getCookie } from "hono/cookie";
import { methodOverride } from "hono/method-override";
import { cloneRawRequest } from "hono/request";
import { LinearRouter } from "hono/router/linear-router";
import { PatternRouter } from "hono/router/pattern-router";
import { RegExpRouter } from "hono/router/reg-exp-router";
import { TrieRouter } from "hono/router/trie-router";
import { timeout } from "hono/timeout";
import { expect, test, vi } from "vitest";
import { token } from "./cases.ts";
import { DEFAULTS, untilTheEnd } from "./frameworks.ts";
import { honoValidator } from "./notes-api.js";
import { onLoopback } from "./support.ts";

const headers = { "x-chio-capability": token };
const NOTE = '{ "text": "hi", "amount": 1, "dry_run": true }';
const gated = (...before) => new Hono().use(...before, capgate(DEFAULTS));
const post = (app, more) =>
  app.request("/notes/1", {
    method: "POST",
    body: NOTE,
    headers: { ...headers, "content-type": "application/json", ...more },
  });

test.each([
  ["text", ({ req }) => req.text()],
  ["bytes", async ({ req }) => Buffer.from(await req.arrayBuffer()).toString()],
  ["a blob", async ({ req }) => (await req.blob()).text()],
  ["the raw request", ({ req }) => req.raw.text()],
  ["a new request", ({ req }) => new Request(req.raw).text()],
  [
    "a clone, after JSON",
    async ({ req }) => (await req.json()) && (await cloneRawRequest(req)).text(),
  ],
])("a handler can read the body as %s", async (_, read) => {
  for (const before of [[], [honoValidator]]) {
    const app = gated(...before).post("/notes/:id", async (c) => c.text(await read(c)));
    expect(await (await post(app)).text()).toBe(NOTE);
  }
});

test("later middleware works as without it", async () => {
  const app = gated().use(bodyLimit({ maxSize: 100 }), honoValidator);
  app.post("/notes/:id", (c) =>
    c.json([c.req.valid("json"), getCookie(c, "a"), c.req.param("id")]),
  );
  expect(await (await post(app, { cookie: "a=b" })).json()).toEqual([JSON.parse(NOTE), "b", "1"]);
});

test("a mounted handler gets the body and no token", async () => {
  const app = gated().mount("/", async (request) =>
    Response.json([await request.text(), request.headers.has("x-chio-capability")]),
  );
  expect(await (await post(app)).json()).toEqual([NOTE, false]);
});

test("a type of JSON that Hono's validator would skip is refused", async () => {
  expect((await post(gated(honoValidator), { "content-type": "text/json" })).status).toBe(415);
});

test("a body that earlier middleware has taken is an error that says so", async () => {
  const drain = (c, next) => c.req.raw.text().then(next);
  expect((await (await post(gated(drain))).json()).error).toBe("body_consumed");
});

test("after the app's own timeout, a late yes runs nothing", async () => {
  const [authorize, handle] = [vi.fn(() => pause(100, true)), vi.fn()];
  const app = new Hono().use(timeout(10), capgate({ ...DEFAULTS, authorize })).all(handle);
  expect((await post(app)).status).toBe(504);
  await vi.waitFor(() => expect(authorize).toHaveResolved());
  expect(handle).not.toHaveBeenCalled();
});

test("a method that earlier middleware overrides is checked as that method", async () => {
  const app = new Hono();
  app.use(methodOverride({ app, header: "x-verb" }), capgate(DEFAULTS)).all((c) => c.text("ran"));
  expect((await post(app, { "x-verb": "DELETE" })).status).toBe(403);
});

test.each([RegExpRouter, TrieRouter, LinearRouter, PatternRouter])(
  "under a prefix, %o lets no path past it",
  async (Router) => {
    const app = new Hono({ router: new Router() }).use("/notes/*", capgate(DEFAULTS));
    app.get("/notes/:id", (c) => c.text("ran"));
    for (const path of ["/notes/1", "/notes/a%0Ab", "/notes/%E2%80%A8", "/n%6Ftes/1", "/notes/1/"])
      expect((await app.request(path)).status, path).toBeOneOf([400, 401, 404]);
    expect((await app.request("/notes/1", { headers })).status).toBe(200);
  },
);

test("a reply from fetch, whose headers cannot be changed, still varies by token", async () => {
  const url = await untilTheEnd(onLoopback((_, response) => response.end("ran")));
  const response = await gated()
    .get("*", () => fetch(url))
    .request("/notes/1", { headers });
  expect([await response.text(), response.headers.get("vary")]).toEqual([
    "ran",
    "X-Chio-Capability, Authorization",
  ]);
});
