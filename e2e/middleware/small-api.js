// For the benchmark: an API that does next to nothing, so that the middleware's cost shows whole.

import { Hono } from "hono";

const routes = [
  { method: "GET", path: "/notes/:id", server_id: "notes", tool_name: "read" },
  { method: "POST", path: "/notes/:id", server_id: "notes", tool_name: "write" },
];

export const answer = (id, body) => ({ ran: id, length: body?.text.length });

/** With `onlyCheck` it is the least that any could do: give the kernel a ready-made call. */
export function middlewareOf(framework, settings, { capgate, createKernel }) {
  if (!settings?.onlyCheck)
    return settings && capgate({ ...settings, routes, authorize: () => true });
  const kernel = createKernel({ trustedIssuers: settings.trustedIssuers });
  const call = { server_id: "notes", tool_name: "read", arguments: { id: "n-17" } };
  const check = (bearer, next) =>
    kernel.check(bearer.slice(7), call).then(({ code }) => code === "capability_only" && next());
  if (framework === "hono") return (c, next) => check(c.req.header("authorization"), next);
  const onNode = ({ headers }, _, next) => void check(headers.authorization, next);
  if (framework === "express") return onNode;
  const plugin = async (app) => void app.addHook("onRequest", onNode);
  return Object.assign(plugin, { [Symbol.for("skip-override")]: true });
}

export function smallHono(middleware) {
  const app = new Hono();
  if (middleware) app.use(middleware);
  app.get("/notes/:id", (c) => c.json(answer(c.req.param("id"))));
  return app.post("/notes/:id", async (c) => c.json(answer(c.req.param("id"), await c.req.json())));
}
