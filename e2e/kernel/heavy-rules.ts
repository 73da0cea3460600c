// Run under a small heap: sends a gate awkward rules with awkward arguments, and prints each outcome.

import { createGate } from "capgate/worker";
import { agent, canonical, delegable, issuer, mintHeld, mintOwn } from "../support/tokens.ts";

const ROOM = 8_000_000;
const filled = (piece, room = ROOM) =>
  piece.repeat(room / (Buffer.byteLength(JSON.stringify(piece)) - 2));
const times = (count, item) => Array(count).fill(item);
const text = (value) => JSON.stringify(value);

/** Each is a rule, and the JSON of its argument. */
const CASES = {
  ligatures: () => [{ not_like: "a" }, text(filled("\ufdfa"))],
  numerals: () => [{ not_like: "a" }, text(filled("\u2177"))],
  marks: () => [{ not_like: "a" }, text(filled("\u0301\u0316", ROOM / 4))],
  sigmas: () => [{ not_like: "a" }, text(filled("aΣ "))],
  backslashes: () => [{ under: "C:\\" }, text(`C:${filled("\\Aā")}`)],
  segments: () => [{ under: "/", except: "a" }, text(filled("/é"))],
  escapes: () => [{ like: "**" }, text(filled("%2541", ROOM / 4))],
  spaces: () => [{ email: "*@a" }, text(`a${filled(" ")}`)],
  quotes: () => [{ command: "a ..." }, text(`a ${filled("'b'")}`)],
  words: () => [{ command: times(4000, "a ..."), operands: {} }, text(`a ${filled("b ", 9e5)}c=d`)],
  names: () => [
    { any_of: times(9000, { members: {} }) },
    `{${times(500_000).map((_, index) => `"k${index}":0`)}}`,
  ],
  "the most parts": () => [{ any_of: times(32_000, 1) }, `[${filled("{},", 2_400_000)}0]`],
  "too many parts": () => [{ any_of: times(120_000, 1) }, "1"],
};

const gate = createGate({ trustedIssuers: [issuer.hex], log: false });

async function codeFor(token, value) {
  const request = `{"server_id":"s","tool_name":"t","arguments":{"a":${value}}}`;
  const response = await gate.fetch(
    new Request("http://gate/v1/evaluate", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: `{"capability":${canonical(token)},"request":${request}}`,
    }),
  );
  return (await response.json()).code;
}

const grantsWith = (a) => [delegable([], { arguments: { a } })];
const outcomes = {};
for (const [name, make] of Object.entries(CASES)) {
  const [rule, value] = make();
  outcomes[name] = await codeFor(mintOwn(grantsWith(rule)), value);
}

// Their text fits in the cache many times over, and their prepared rules do not.
for (let id = 0; id < 40; id++) {
  const grants = grantsWith({ any_of: times(1000, 1) });
  let token = mintOwn(grants, { id: `${id}` });
  for (let hop = 0; hop < 7; hop++) token = mintHeld(token, grants, { subject: agent.hex });
  outcomes["many chains"] = await codeFor(token, "1");
}
console.log(JSON.stringify(outcomes));
