// Stands in for Envoy, over HTTP/1.1. It reads an envoy.yaml, and does what Envoy documents for the
// buffer filter and for ext_authz with an HTTP service.

import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { parse } from "yaml";

const ALWAYS_SENT = ["host", "authorization"];
const HOP_BY_HOP = ["connection", "keep-alive", "transfer-encoding", "expect"];

const matches = (list, name) =>
  list?.patterns.some(
    ({ exact, safe_regex }) =>
      name === exact || (safe_regex && new RegExp(`^(?:${safe_regex.regex})$`).test(name)),
  );

const only = (headers, keeps) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => keeps(name)));

async function ask({ port_value: port }, method, path, headers, body) {
  const options = { host: "127.0.0.1", port, method, path, maxHeaderSize: 65_536 };
  const sent = request({ ...options, headers: { ...headers, "content-length": body.length } });
  const [reply] = await once(sent.end(body), "response");
  return { status: reply.statusCode, headers: reply.headers, body: await buffer(reply) };
}

/** Gives the function that stops it. */
export async function startEnvoyMock(yaml) {
  const { listeners, clusters } = parse(yaml).static_resources;
  const [{ address, filter_chains }] = listeners;
  const filters = filter_chains[0].filters[0].typed_config.http_filters;
  const filter = (name) => filters.find((each) => each.name.endsWith(name))?.typed_config;
  const cluster = (name) =>
    clusters.find((each) => each.name === name).load_assignment.endpoints[0].lb_endpoints[0]
      .endpoint.address.socket_address;
  const { allowed_headers, with_request_body, http_service: service } = filter("ext_authz");

  async function serve(client) {
    const { method, url } = client;
    const body = await buffer(client);
    if (url.includes("#")) return { status: 400 };
    if (client.headers.upgrade) return { status: 403 };
    const headers = only(client.headers, (name) => !HOP_BY_HOP.includes(name));
    headers["x-forwarded-proto"] = "http";
    if (filter("buffer") && body.length > 0) headers["content-length"] ??= `${body.length}`;

    const shown = only(
      headers,
      (name) =>
        name !== "x-envoy-auth-partial-body" &&
        (ALWAYS_SENT.includes(name) || matches(allowed_headers, name)),
    );
    const part = body.subarray(0, with_request_body?.max_request_bytes ?? 0);
    if (with_request_body && body.length > 0) {
      const isPartial = part.length < body.length;
      if (isPartial && !with_request_body.allow_partial_message) return { status: 413 };
      shown["x-envoy-auth-partial-body"] = `${isPartial}`;
    }
    const known = { ...headers, ":method": method, ":path": url };
    for (const { key, value } of service.authorization_request?.headers_to_add ?? [])
      shown[key] = value.replace(/%REQ\((.*?)\)%/g, (_, name) => known[name.toLowerCase()] ?? "");
    const path = (service.path_prefix ?? "") + url;
    const answer = await ask(cluster(service.server_uri.cluster), method, path, shown, part);
    if (answer.status >= 500) return { status: 403 };
    if (answer.status !== 200) return answer;

    const removed = answer.headers["x-envoy-auth-headers-to-remove"]?.split(",") ?? [];
    const added = only(answer.headers, (name) =>
      matches(service.authorization_response?.allowed_upstream_headers, name),
    );
    const sent = only({ ...headers, ...added }, (name) => !removed.includes(name));
    return await ask(cluster("api"), method, url, sent, body);
  }

  const options = { maxHeaderSize: 60 * 1024, joinDuplicateHeaders: true };
  const server = createServer(options, async (client, response) => {
    const { status, headers = {}, body } = await serve(client).catch(() => ({ status: 503 }));
    response.writeHead(
      status,
      only(headers, (name) => !HOP_BY_HOP.includes(name)),
    );
    response.end(body);
  });
  await once(server.listen(address.socket_address.port_value, "127.0.0.1"), "listening");
  return () => server.close().closeAllConnections();
}
