import { createGate } from "capgate/worker";
import { canonical, grant, issuer, mintOwn } from "../support/tokens.ts";
import { recordingUpstream } from "../support/worker.ts";
import { startSdk } from "./sdk.js";

export const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
export const SPAN = "00f067aa0ba902b7";
export const TRACEPARENT = `00-${TRACE}-${SPAN}-01`;

export const ROUTE = { method: "POST", path: "/route", server_id: "api", tool_name: "routed" };
export const TOKEN = mintOwn([grant(), grant([], { server_id: "api", tool_name: "*" })]);

export const bearer = (token) => `Bearer ${Buffer.from(canonical(token)).toString("base64url")}`;

export const traceparentOf = ({ traceId, spanId }) => `00-${traceId}-${spanId}-01`;

export function observedGate(options = {}) {
  const sdk = startSdk();
  const upstream = recordingUpstream();
  const gate = createGate({
    trustedIssuers: [issuer.hex],
    routes: [ROUTE],
    mcp: { path: "/mcp", server_id: "s", methods: ["own/method"] },
    authorize: () => true,
    upstream,
    log: false,
    ...sdk.options,
    ...options,
  });
  async function post(path, body = {}, { token = TOKEN, ...headers } = {}) {
    const response = await gate.fetch(
      new Request(`http://gate.test${path}`, {
        method: "POST",
        body: typeof body === "string" ? body : JSON.stringify(body),
        headers: {
          "content-type": "application/json",
          ...(token && { authorization: bearer(token) }),
          ...headers,
        },
      }),
    );
    return { status: response.status, text: await response.text() };
  }
  const mcp = (method, params, headers) => {
    const id = method.startsWith("notifications/") ? undefined : 1;
    return post("/mcp", { jsonrpc: "2.0", id, method, params }, headers);
  };
  return { ...sdk, upstream, post, mcp };
}
