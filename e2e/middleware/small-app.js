// `small-app.js <framework> <port> [options]`: an API that does next to nothing, so that the
// middleware's cost shows whole. With no options it has no middleware.

const [framework, port, given] = process.argv.slice(2);
const { capgate } = await import(`capgate/${framework}`);
const routes = [
  { method: "GET", path: "/notes/:id", server_id: "notes", tool_name: "read" },
  { method: "POST", path: "/notes/:id", server_id: "notes", tool_name: "write" },
];
const middleware = given && capgate({ ...JSON.parse(given), routes, authorize: () => true });
const answer = (id, body) => ({ ran: id, length: body?.text.length });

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
  const app = new (await import("hono")).Hono();
  if (middleware) app.use(middleware);
  app.get("/notes/:id", (c) => c.json(answer(c.req.param("id"))));
  app.post("/notes/:id", async (c) => c.json(answer(c.req.param("id"), await c.req.json())));
  (await import("@hono/node-server")).serve({ fetch: app.fetch, hostname: "127.0.0.1", port });
}
