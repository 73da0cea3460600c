import { getRequestListener } from "@hono/node-server";
import { capgate as forExpress } from "capgate/express";
import { capgate as forFastify } from "capgate/fastify";
import { capgate as forHono } from "capgate/hono";
import { withCapability } from "capgate/lambda";
import { createGate } from "capgate/worker";
import express from "express";
import express4 from "express4";
import Fastify from "fastify";
import { Hono } from "hono";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { FRONT_ENDS } from "../lambda/front-ends.ts";
import { startWorker } from "../support/worker.ts";
import { BODY_LIMIT, CASES } from "./cases.ts";
import {
  expressApi,
  fastifyApi,
  HONO_READERS,
  honoApi,
  honoValidator,
  ROUTES,
  report,
} from "./notes-api.js";
import { fastifyOnLoopback, onLoopback, sendRaw, trustedIssuers } from "./support.ts";

const plain = { trustedIssuers, routes: ROUTES, limits: { argumentBytes: BODY_LIMIT }, log: false };
const options = { ...plain, authorize: ({ call }) => call.arguments.id !== "declined" };

const onFetchApi = ({ fetch }) =>
  onLoopback(getRequestListener(fetch, { overrideGlobalObjects: false }));
const parsers = (framework) => [framework.json(), framework.urlencoded({ extended: true })];

async function gate() {
  const upstream = await onLoopback(expressApi(express, express.json()));
  const { url, stop } = await onFetchApi(createGate({ ...options, upstream: upstream.url }));
  return { url, stop: () => [stop(), upstream.stop()] };
}

function lambda(frontEnd) {
  const handler = withCapability(options, (event, { capgate: given }) => {
    const bytes = event.body && Buffer.from(event.body, event.isBase64Encoded ? "base64" : "utf8");
    const body = event.isBase64Encoded ? bytes : bytes && JSON.parse(bytes);
    const headers = Object.keys(event.headers);
    const params = given.call.arguments;
    return { body: JSON.stringify(report(given.call.tool_name, { params, body, headers, given })) };
  });
  return {
    async send({ body, ...request }) {
      const event = FRONT_ENDS[frontEnd]({
        ...request,
        body: Array.isArray(body) ? body.join("") : body,
      });
      const { statusCode = 200, body: text } = await handler(event, {});
      return { status: statusCode, text };
    },
  };
}

/** Each is a name, what starts it, and whether a parser reads the body before capgate does. */
const HOSTS = [
  ["the gate", gate],
  ["Lambda behind API Gateway", () => lambda("API Gateway v1")],
  ["Lambda behind a Function URL", () => lambda("a Function URL")],
  ["Express with no parser", () => onLoopback(expressApi(express, forExpress(options)))],
  ...[
    ["Express", express],
    ["Express 4", express4],
  ].flatMap(([name, each]) => [
    [
      `${name}, parsers after`,
      () => onLoopback(expressApi(each, forExpress(options), parsers(each))),
    ],
    [
      `${name}, parsers before`,
      () => onLoopback(expressApi(each, parsers(each), forExpress(options))),
      true,
    ],
  ]),
  ["Fastify", () => fastifyOnLoopback(fastifyApi(Fastify(), forFastify(options)))],
  [
    "Fastify, with a lenient router",
    () => {
      const routerOptions = {
        caseSensitive: false,
        ignoreTrailingSlash: true,
        ignoreDuplicateSlashes: true,
      };
      return fastifyOnLoopback(fastifyApi(Fastify({ routerOptions }), forFastify(options)));
    },
  ],
  ["Hono", () => onFetchApi(honoApi(new Hono(), HONO_READERS.own, forHono(options)))],
  [
    "Hono, not strict, reading the raw request",
    () => onFetchApi(honoApi(new Hono({ strict: false }), HONO_READERS.raw, forHono(options))),
  ],
  [
    "Hono, a validator before",
    () => {
      const withBodies = (c, next) =>
        Number(c.req.header("content-length")) > 0 ? honoValidator(c, next) : next();
      return onFetchApi(honoApi(new Hono(), HONO_READERS.own, withBodies, forHono(options)));
    },
    true,
  ],
  [
    "Hono on workerd",
    () => startWorker({ OPTIONS: JSON.stringify(plain) }, "e2e/middleware/hono-worker.js"),
  ],
];

describe.each(HOSTS)("%s", (name, start, parsesFirst) => {
  let host;
  beforeAll(async () => {
    host = await start();
  });
  afterAll(() => host.stop?.());

  test.each(CASES)("%s", async (_, request, expected, inBytes) => {
    const { status, text } = await (host.send?.(request) ?? sendRaw(host.url, request));
    const answer = { status, ...(text.startsWith("{") && JSON.parse(text)) };
    const { call, ...seen } = answer;
    if (status === 200 && name !== "the gate") expect(call.arguments).toEqual(seen.arguments);
    if (inBytes && parsesFirst && status !== 200) expect([400, 403, 415]).toContain(status);
    else if (expected.status === 200) expect(seen).toEqual({ headers: [], ...expected });
    else expect([expected].flat().map((each) => ({ ...answer, ...each }))).toContainEqual(answer);
  });
});
