import { createServer, request } from "node:http";
import { generateKey, issue } from "capgate";
import { parsePolicy } from "capgate/policy";
import { listening } from "../support/loopback-gates.ts";

const key = await generateKey();
const { publicKey: subject } = await generateKey();

export const trustedIssuers = [key.publicKey];

export const tokenFor = (policy, terms) =>
  issue({ key, subject, policy: parsePolicy(policy), ...terms });

export const onLoopback = (listener) => listening(createServer(listener).listen(0, "127.0.0.1"));

export async function fastifyOnLoopback(app) {
  const url = await app.listen({ host: "127.0.0.1", port: 0 });
  return { url, stop: () => app.server.close().closeAllConnections() };
}

/** Sends the URL and the headers exactly as given, which `fetch` would not. A list is sent chunked. */
export function sendRaw(origin, { method, url, headers = [], body }) {
  const { host, hostname, port } = new URL(origin);
  const framing = Array.isArray(body)
    ? ["transfer-encoding", "chunked"]
    : ["content-length", `${Buffer.byteLength(body ?? "")}`];
  const list = ["host", host, ...headers.flat(), ...framing];
  return new Promise((resolve, reject) => {
    const options = { hostname, port, method, path: url, headers: list, agent: false };
    const sent = request(options, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      resolve({ status: response.statusCode, headers: response.headers, text });
    }).on("error", reject);
    for (const piece of [body ?? []].flat()) sent.write(piece);
    sent.end();
  });
}
