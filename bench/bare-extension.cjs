#!/usr/bin/env node
// The least that a Node extension with a server does: it registers, listens and polls.

const { createServer, request } = require("node:http");

const api = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2020-01-01/extension`;
const [host, port] = process.env.CHIO_EXTENSION_ADDR.split(":");

const server = createServer((incoming, response) => {
  incoming.resume().on("end", () => response.end('{"ran":true}'));
});
request(`${api}/register`, { method: "POST" }, () =>
  server.listen({ host, port }, () => request(`${api}/event/next`, () => process.exit(0)).end()),
).end("{}");
