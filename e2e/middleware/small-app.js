// `small-app.js <framework> <port> [settings]` serves the benchmark's API in Node.

import { createKernel } from "capgate";
import { answer, middlewareOf, smallHono } from "./small-api.js";

const [framework, port, settings = "null"] = process.argv.slice(2);
const { capgate } = await import(`capgate/${framework}`);
const middleware = middlewareOf(framework, JSON.parse(settings), { capgate, createKernel });

if (framework === "express") {
  const { default: express } = await import("express");
  const app = express();
  if (middleware) app.use(middleware);
  app.use(express.json({ limit: "1mb" }));
  app.get("/notes/:id", (req, res) => res.json(answer(req.params.id)));
  app.post("/notes/:id", (req, res) => res.json(answer(req.params.id, req.body)));
  app.listen(port, "127.0.0.1");
} else if (framework === "fastify") {
  const app = (await import("fastify")).default();
  if (middleware) app.register(middleware);
  app.get("/notes/:id", async ({ params }) => answer(params.id));
  app.post("/notes/:id", async ({ params, body }) => answer(params.id, body));
  await app.listen({ host: "127.0.0.1", port });
} else {
  const { serve } = await import("@hono/node-server");
  serve({ fetch: smallHono(middleware).fetch, hostname: "127.0.0.1", port });
}
