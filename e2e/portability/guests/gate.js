// A gate on the runtime's own HTTP server, in front of an upstream on another.

import { createGate } from "../../support/package-entries.js";

function serve(fetch) {
  const address = { hostname: "127.0.0.1", port: 0 };
  if (globalThis.Bun) {
    const server = Bun.serve({ ...address, fetch });
    return { url: server.url.origin, stop: () => server.stop(true) };
  }
  const server = Deno.serve({ ...address, onListen() {} }, fetch);
  return { url: `http://127.0.0.1:${server.addr.port}`, stop: () => server.shutdown() };
}

export default async function askGate({ trustedIssuers, requests }) {
  const reached = [];
  const upstream = serve(async (request) => {
    reached.push({ body: await request.text(), token: request.headers.get("x-chio-capability") });
    return Response.json({ ran: true });
  });
  const gate = serve(
    createGate({
      trustedIssuers,
      upstream: upstream.url,
      authorize: ({ call }) => call.arguments.path !== "/workspace/declined",
      log: false,
    }).fetch,
  );
  const answers = [];
  for (const request of requests) {
    const response = await fetch(`${gate.url}/chio/tools/s/t`, { method: "POST", ...request });
    answers.push({ status: response.status, ...(await response.json()) });
  }
  await Promise.all([gate.stop(), upstream.stop()]);
  return { answers, reached };
}
