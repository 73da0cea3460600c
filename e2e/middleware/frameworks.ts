// Each framework with the middleware, in front of one handler that takes every request.

import { getRequestListener } from "@hono/node-server";
import { capgate as forExpress } from "capgate/express";
import { capgate as forFastify } from "capgate/fastify";
import { capgate as forHono } from "capgate/hono";
import express from "express";
import Fastify from "fastify";
import { Hono } from "hono";
import { onTestFinished } from "vitest";
import { ROUTES } from "./notes-api.js";
import { fastifyOnLoopback, onLoopback, trustedIssuers } from "./support.ts";

export const DEFAULTS = { trustedIssuers, routes: ROUTES, authorize: () => true, log: false };

export async function untilTheEnd(starting) {
  const { url, stop } = await starting;
  onTestFinished(() => void stop());
  return url;
}

/** As applications serve a fetch handler there: on the raw request, with the parser's result. */
function onNode(handle) {
  const answer = (request, { incoming }) => handle(request, incoming.capgate);
  const listener = getRequestListener(answer, { overrideGlobalObjects: false });
  return (message, response, { body, capgate }) => {
    const rawBody = body && Buffer.from(JSON.stringify(body));
    return listener(Object.assign(message, { rawBody, capgate }), response);
  };
}

const inExpress = (arrange) => (options, handle) => {
  const listener = onNode(handle);
  const middleware = arrange([forExpress(options), express.json()]);
  return onLoopback(express().use(middleware, (req, res) => listener(req, res, req)));
};

const STARTS = {
  Express: inExpress((list) => list),
  "Express, a parser before": inExpress((list) => list.reverse()),
  Fastify(options, handle) {
    const listener = onNode(handle);
    const app = Fastify().register(forFastify(options));
    app.all("*", (request, reply) => void listener(request.raw, reply.hijack().raw, request));
    return fastifyOnLoopback(app);
  },
  Hono(options, handle) {
    const app = new Hono().use(forHono(options)).all((c) => handle(c.req.raw, c.get("capgate")));
    return onLoopback(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  },
};

const ran = () => new Response("ran");

/** Each is a name and `start(options, handle)`, which gives the application's URL. */
export const FRAMEWORKS = Object.entries(STARTS).map(([name, start]) => [
  name,
  (options, handle = ran) => untilTheEnd(start({ ...DEFAULTS, ...options }, handle)),
]);
