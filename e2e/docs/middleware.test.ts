import { expect, test } from "vitest";
import { linesWithTypeErrors } from "../support/type-errors.ts";
import { shownAs, useGuide } from "./host-guides.ts";

const { blocks, savePrograms, sh, start } = useGuide("add-middleware");

test("the middleware's guide passes one call, denies two, and leaves a path open", async () => {
  const [startApp, issue, call] = blocks("sh");
  savePrograms();
  await Promise.all([start(startApp, 3000), sh(issue)]);
  expect(await sh(call)).toMatch(shownAs(blocks("text")[0]));
});

test("each framework's types know the middleware, and what it gives a handler", () => {
  const source = `import express from "express"; import Fastify from "fastify"; import { Hono } from "hono";
    import * as e from "capgate/express"; import * as f from "capgate/fastify"; import * as h from "capgate/hono";
    import { createAuthority } from "capgate/authority"; const trustedIssuers = ["key"];
    const ready = { trustedIssuers, authorize: createAuthority({ revocations: false }), public: ["/"] };
    express().use(e.capgate(ready), e.capgate({ trustedIssuers, authorize: ({ req }) => req.secure }));
    Fastify().register(f.capgate(ready)).register(f.capgate, { trustedIssuers, authorize: ({ req }) => !req.id });
    new Hono().use(h.capgate(ready), h.capgate({ trustedIssuers, authorize: ({ c }) => !c.req.path }));
    express().get("/", (req) => req.capgate.call.tool_name.length);
    Fastify().get("/", (request) => request.capgate.call.tool_name.length);
    new Hono().get("/", (c) => c.text(c.get("capgate").call.tool_name));
    express().get("/", (req) => req.capgate.wrong);
    Fastify().get("/", (request) => request.capgate.wrong);
    new Hono().get("/", (c) => c.text(c.get("capgate").wrong));
    e.capgate({ ...ready, upstream: "http://127.0.0.1" });`;
  expect(linesWithTypeErrors("e2e/docs/typed.ts", source)).toEqual([11, 12, 13, 14]);
});
