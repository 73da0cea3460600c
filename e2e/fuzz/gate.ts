// A gate in this process, with a function for its upstream.

import assert from "node:assert/strict";
import { posix } from "node:path";
import { createGate } from "capgate/worker";
import { canonical, constraint, grant, issuer, mintGrants } from "../support/tokens.ts";
import { JSON_WORDS, unlessRefused, withDoubles } from "./oracles.ts";

export const ORIGIN = "http://gate.test";

export const REQUEST_WORDS = [
  ...JSON_WORDS,
  ..."%2e %2f %5c %25 %00 %c3%a9 %ff .. / ? & = + ; # [] _method path Path".split(" "),
  ..."x-chio-agent x_capgate_verdict x-http-method-override content-encoding idempotency-key"
    .split(" ")
    .map((name) => `\n${name}: a`),
  "; charset=utf-16",
];

const token = canonical(
  mintGrants(
    grant([constraint("path_prefix", "/workspace")], { tool_name: "read" }),
    grant([], { tool_name: "open" }),
  ),
);

/** An input is a request line, headers, an empty line and a body. */
function requestIn(data) {
  const end = data.includes("\n\n") ? data.indexOf("\n\n") : data.length;
  const [line, ...headers] = data.toString("utf8", 0, end).split("\n");
  const [method, ...target] = line.split(" /");
  const body = data.subarray(end + 2);
  return new Request(`${ORIGIN}/${target.join(" /")}`, {
    method,
    headers: [
      ["x-chio-capability", token],
      ["content-length", body.length],
      ...headers.map((header) => header.split(": ", 2)),
    ],
    body: body.length > 0 ? body : null,
  });
}

/** Gives a function from an input to the call that was authorized and the request that was sent on. */
export function openGate(options) {
  let seen;
  const gate = createGate({
    ...options,
    trustedIssuers: [issuer.hex],
    log: false,
    authorize({ call }) {
      seen.call = withDoubles(call);
      return true;
    },
    upstream(request) {
      seen.forwarded = request;
      return new Response(null, { status: 204 });
    },
  });
  return async (data) => {
    seen = {};
    const request = unlessRefused(() => requestIn(data), TypeError);
    if (request === undefined) return seen;
    const response = await gate.fetch(request);
    assert.ok(response.status < 500, `status ${response.status}`);
    assert.equal(response.status === 204, seen.forwarded !== undefined);
    if (seen.call) assertCovered(seen.call);
    for (const name of seen.forwarded?.headers.keys() ?? [])
      assert.doesNotMatch(name, /^x[-_](chio[-_]|http[-_]method)|^content-encoding$/);
    return seen;
  };
}

function assertCovered({ server_id, tool_name, arguments: given }) {
  assert.match(`${server_id} ${tool_name}`, /^s (read|open)$/);
  if (tool_name === "read" && typeof given?.path === "string")
    assert.match(`${posix.resolve("/", given.path)}/`, /^\/workspace\//);
}
