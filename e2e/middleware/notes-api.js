// One small API in each framework. A handler answers with what it was given, the framework's way.

import { validator } from "hono/validator";

const route = (method, path, tool_name, more) => ({
  method,
  path,
  server_id: "notes",
  tool_name,
  ...more,
});

export const ROUTES = [
  route("GET", "/notes/export", "export"),
  route("GET", "/notes/:id", "read"),
  route("POST", "/notes/:id", "write"),
  route("DELETE", "/notes/:id", "delete"),
  route("POST", "/notes/:id/share", "share"),
  route("POST", "/notes/:id/refund", "refund"),
  route("POST", "/notes/:id/archive", "archive"),
  route("PUT", "/files/:name", "upload", { opaque: true }),
  route("GET", "/search", "search", { lists: ["tag"] }),
  route("POST", "/deploy", "deploy", { query: ["dry_run", "note"] }),
  route("DELETE", "/drafts", "discard"),
  route("POST", "/bulk", "bulk", { body: "items" }),
];

/** The API has this too, and `routes` does not list it. */
const HANDLERS = [...ROUTES, route("GET", "/admin", "admin")];

const SENSITIVE = /^(x.chio|x.http.method|x.original|x.rewrite|authorization|mcp)/i;

export function report(tool, { params, query, body, headers, given }) {
  const isUpload = body instanceof Uint8Array;
  const members = Array.isArray(body) ? { items: body } : !isUpload && body;
  return {
    tool,
    arguments: { ...members, ...params, ...query, ...(query?.tag && { tag: [query.tag].flat() }) },
    ...(isUpload && { bytes: body.length }),
    headers: [...new Set(headers.filter((name) => SENSITIVE.test(name)))],
    call: given?.call,
  };
}

const namesIn = ({ headers, rawHeaders }) => [
  ...Object.keys(headers),
  ...rawHeaders.filter((_, index) => index % 2 === 0).map((name) => name.toLowerCase()),
];

export function expressApi(express, ...middleware) {
  const app = express();
  app.use(...middleware);
  for (const { method, path, tool_name, opaque } of HANDLERS)
    app[method.toLowerCase()](path, opaque ? express.raw({ type: "*/*" }) : [], (req, res) => {
      const { params, query, body, capgate: given } = req;
      res.json(report(tool_name, { params, query, body, headers: namesIn(req), given }));
    });
  return app;
}

export function fastifyApi(app, plugin) {
  app.register(plugin);
  app.addContentTypeParser("*", { parseAs: "buffer" }, (_, body, done) => done(null, body));
  for (const { method, path, tool_name } of HANDLERS)
    app.route({
      method,
      url: path,
      handler: ({ params, query, body, raw, capgate: given }) =>
        report(tool_name, { params, query, body, headers: namesIn(raw), given }),
    });
  return app;
}

/** Ways in which a Hono handler gets at the body and the headers. */
export const HONO_READERS = {
  own: async ({ req }) => ({
    body: req.header("content-type") && (await req.json()),
    headers: ["x-chio-capability", "authorization", "x-http-method-override"].filter((name) =>
      req.header(name),
    ),
  }),
  raw: async ({ req: { raw } }) => ({
    body: raw.headers.has("content-type") ? await raw.json() : undefined,
    headers: [...raw.headers.keys()],
  }),
};

export const honoValidator = validator("json", (value) => value);

export function honoApi(app, read, ...middleware) {
  app.use(...middleware);
  for (const { method, path, tool_name, opaque } of HANDLERS)
    app.on(method, path, async (c) => {
      const { body, headers } = opaque
        ? { body: await c.req.bytes(), headers: Object.keys(c.req.header()) }
        : await read(c);
      const [params, query, given] = [c.req.param(), c.req.query(), c.get("capgate")];
      if (query.tag) query.tag = c.req.queries("tag");
      return c.json(report(tool_name, { params, query, body, headers, given }));
    });
  return app;
}
