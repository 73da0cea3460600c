// Run under a small heap: sends a gate one awkward request, and prints the outcome.

import { createGate } from "capgate/worker";
import { canonical, constraint, grant, issuer, mintGrants } from "../support/tokens.ts";

const ROOM = 8 * 1024 * 1024 - 2048;
const filled = (piece, room = ROOM) => piece.repeat(Math.floor(room / Buffer.byteLength(piece)));
const listOf = (item, room) => `[${filled(`${item},`, room)}0]`;
const numbered = (make, bytes) =>
  Array.from({ length: Math.floor(ROOM / bytes) }, (_, index) =>
    make(index.toString(36).padStart(4, "-")),
  ).join();

const ARGUMENTS = {
  "index keys": () => listOf('{"1023":0}', 2_000_000),
  "only index keys": () => listOf('{"1023":0}'),
  "small objects": () => listOf('{"a":1}'),
  "empty objects": () => listOf("{}"),
  "as many objects as may be, and strings": () =>
    `[${"{},".repeat(1_040_000)}${listOf('""', ROOM - 3_120_000)}]`,
  "nested arrays": () => listOf("[[[[0]]]]"),
  "whole doubles": () => listOf("1.0", ROOM / 2),
  "short strings": () => listOf('"/w"'),
  "distinct keys": () => `{${numbered((key) => `"${key}":0`, 9)}}`,
  "keys with capitals": () => `{${numbered((key) => `"K${key}":"${"a".repeat(21)}"`, 32)}}`,
  "distinct hosts": () => `[${numbered((name) => `"${name}.a.test"`, 14)}]`,
  "one long key": () => `{"${filled("ſ")}":1}`,
  "one long path": () => `{"path":"${filled("/a/.")}"}`,
  "one long path of names": () => `{"path":"/w/é${filled("ab/", ROOM - 10)}"}`,
  "one long Windows path": () => `{"path":"/w/ā${filled("a\\\\", ROOM - 10)}"}`,
  "short words": () => `"${filled("a_A ā")}"`,
  "one long host": () => `{"url":"${filled("a.", ROOM - 10)}a.test"}`,
  "tabs in a URL": () => `{"url":"${filled("a\\t")}"}`,
  "capitals and accents": () => `{"url":"${filled("Aé")}"}`,
};

const rules = [
  constraint("path_prefix", "/w"),
  constraint("domain_glob", "*.*.a.test"),
  constraint("custom", ["a", "b"]),
];
const token = canonical(mintGrants(...rules.map((rule) => grant([rule])), grant()));
const [shape, way] = process.argv.slice(2);
const gate = createGate({
  trustedIssuers: [issuer.hex],
  mcp: { path: "/mcp", server_id: "s" },
  routes: [{ method: "POST", path: "/t/:ID", server_id: "s", tool_name: "t" }],
  authorize: () => true,
  upstream: () =>
    way === "list"
      ? new Response(`{"result":{"tools":${ARGUMENTS[shape]()}}}`)
      : Response.json({ code: "ran" }),
  log: false,
});
const message = (method, params) =>
  `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${params}}`;
const REQUESTS = {
  evaluate: () => [
    "/v1/evaluate",
    `{"capability":${token},"request":{"server_id":"s","tool_name":"t","arguments":${ARGUMENTS[shape]()}}}`,
  ],
  call: () => [
    "/mcp",
    message("tools/call", `{"name":"t","arguments":{"a":${ARGUMENTS[shape]()}}}`),
  ],
  route: () => ["/t/1?A.B=2", ARGUMENTS[shape]()],
  name: () => ["/mcp", message("tools/call", `{"name":${ARGUMENTS[shape]()}}`)],
  meta: () => ["/mcp", message("tools/call", `{"name":"t","_meta":{${ARGUMENTS[shape]()}:1}}`)],
  task: () => ["/mcp", message("tasks/get", `{"taskId":${ARGUMENTS[shape]()}}`)],
  list: () => ["/mcp", message("tools/list", "{}")],
};
const [path, body] = REQUESTS[way]();
const headers = { "x-chio-capability": token, "content-type": "application/json" };
const response = await gate.fetch(
  new Request(`http://gate${path}`, { method: "POST", headers, body }),
);
const { code, error, result } = await response.json();
console.log(code ?? result?._meta["capgate/verdict"].code ?? error.data?.error ?? error);
