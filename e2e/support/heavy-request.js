// Run under a small heap: sends the Worker's handler one awkward request, and prints the outcome.

import worker from "capgate/worker";
import { canonical, constraint, grant, issuer, mintGrants } from "./tokens.js";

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
  "nested arrays": () => listOf("[[[[0]]]]"),
  "whole doubles": () => listOf("1.0", ROOM / 2),
  "short strings": () => listOf('"/w"'),
  "distinct keys": () => `{${numbered((key) => `"${key}":0`, 9)}}`,
  "distinct hosts": () => `[${numbered((name) => `"${name}.a.test"`, 14)}]`,
  "one long key": () => `{"${filled("ſ")}":1}`,
  "one long path": () => `{"path":"${filled("/a/.")}"}`,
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
const body = `{"capability":${token},"request":{"server_id":"s","tool_name":"t","arguments":${ARGUMENTS[process.argv[2]]()}}}`;
const response = await worker.fetch(
  new Request("http://gate/v1/evaluate", { method: "POST", body }),
  { CHIO_TRUSTED_ISSUERS: [issuer.hex] },
);
const { code, error } = await response.json();
console.log(code ?? error);
