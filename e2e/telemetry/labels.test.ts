// What a client writes must not become a label, or leave the gate at all.

import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
  agent,
  canonical,
  delegable,
  grant,
  mint,
  mintGrants,
  mintHeld,
  mintOwn,
  stranger,
} from "../support/tokens.ts";
import { bearer, observedGate, TOKEN, TRACEPARENT } from "./support.ts";

const EVERYTHING = { server_id: "*", tool_name: "*" };
// Only Chio's schema has grants for every server.
const WILDCARD = mintGrants(grant([], EVERYTHING));
const ROOT = mintOwn([delegable([], { tool_name: "*" })]);

const naming = (name) => [grant([], { server_id: name, tool_name: name })];
const forged = (name) => ({ ...mintOwn(naming(name)), signature: stranger.sign(name) });
const toolPath = (name) => `/chio/tools/${name}/${name}`;

const refusingWithCodes = {
  enforces: [],
  decide: ({
    call: {
      arguments: { code },
    },
  }) => code === undefined || { code, message: code },
};

describe("a flood of invented names makes one series", () => {
  test.each([
    [
      "a path, under a grant for *",
      "authorized",
      (gate, name) => gate.post(toolPath(name), {}, { token: WILDCARD }),
    ],
    ["a path that no grant covers", "denied", (gate, name) => gate.post(toolPath(name))],
    ["a path that is no route", "refused", (gate, name) => gate.post(`/${name}`)],
    [
      "an MCP tool, under a grant for *",
      "authorized",
      (gate, name) => gate.mcp("tools/call", { name }, { token: WILDCARD }),
    ],
    [
      "a holder's child",
      "authorized",
      (gate, name) =>
        gate.mcp(
          "tools/call",
          { name },
          { token: mintHeld(ROOT, [grant([], { tool_name: name })]) },
        ),
    ],
    [
      "a forged token's grant",
      "denied",
      (gate, name) => gate.post(toolPath(name), {}, { token: forged(name) }),
    ],
    [
      "an MCP tool, with a forged token",
      "denied",
      (gate, name) =>
        gate.mcp(
          "tools/call",
          { name },
          { token: null, "x-chio-capability": canonical(forged(name)) },
        ),
    ],
    [
      "/v1/evaluate",
      "evaluated",
      (gate, name) =>
        gate.post(
          "/v1/evaluate",
          { request: { server_id: name, tool_name: name, arguments: {} } },
          { token: WILDCARD },
        ),
    ],
    ["an MCP method", "refused", (gate, name) => gate.mcp(name)],
    ["an MCP notification", "relayed", (gate, name) => gate.mcp(`notifications/${name}`)],
    ["an authority's code", "declined", (gate, code) => gate.post("/route", { code })],
    [
      "ids",
      "authorized",
      (gate, id) =>
        gate.post(
          "/route",
          {},
          { token: mint({ id, scope: WILDCARD.scope }), "idempotency-key": id },
        ),
    ],
  ])("%s", async (_, outcome, send) => {
    const gate = observedGate({ authorize: refusingWithCodes });
    for (let index = 0; index < 30; index++) await send(gate, `invented_${index}`);
    expect(await gate.series()).toMatchObject([
      { value: 30, attributes: { "capgate.outcome": outcome } },
    ]);
    expect(JSON.stringify([gate.spans(), await gate.metrics()])).not.toContain("invented");
  });
});

test("a root's names appear for its holders too, but only for the server that they were written for", async () => {
  const gate = observedGate();
  const root = mintOwn([delegable([], { server_id: "db", tool_name: ["get", "put"] })]);
  const token = mintHeld(root, [grant([], { server_id: "db", tool_name: "get" })]);
  for (const path of ["db/get", "db/put", "db/routed", "api/get"])
    await gate.post(`/chio/tools/${path}`, {}, { token });
  const named = ({ attributes }) =>
    `${attributes["capgate.server.id"]}/${attributes["gen_ai.tool.name"]}`;
  expect(gate.spans().map(named)).toEqual(["db/get", "db/put", "db/_OTHER", "api/_OTHER"]);
});

test("even trusted names stop at a bound, which those with no valid token cannot use up", async () => {
  const names = Array.from({ length: 1000 }, (_, index) => `tool_${index}`);
  const routes = names.map((tool_name) => ({
    method: "POST",
    path: `/${tool_name}`,
    server_id: "s",
    tool_name,
  }));
  const gate = observedGate({ routes, tracer: undefined });
  for (const token of [{ not: "a token" }, WILDCARD])
    for (const name of [...names, names[0]]) await gate.post(`/${name}`, {}, { token });
  const series = await gate.series();
  expect(series).toHaveLength(2 * 951);
  expect(series.filter(({ value }) => value > 1)).toMatchObject([
    { value: 2, attributes: { "capgate.outcome": "denied", "gen_ai.tool.name": "tool_0" } },
    { value: 50, attributes: { "capgate.outcome": "denied", "capgate.code": "_OTHER" } },
    { value: 2, attributes: { "capgate.outcome": "authorized", "gen_ai.tool.name": "tool_0" } },
    { value: 50, attributes: { "capgate.outcome": "authorized", "capgate.code": "_OTHER" } },
  ]);
});

test("every code that our own authorities give keeps its name", async () => {
  const sources = ["host/authority", "adapters/node/disk"]
    .flatMap((folder) => readdirSync(folder).map((name) => `${folder}/${name}`))
    .concat("host/gate/authority.ts")
    .filter((file) => /(?<!\.test)\.ts$/.test(file));
  const codes = sources.flatMap(
    (file) => readFileSync(file, "utf8").match(/(?<=code: ")[a-z_]+/g) ?? [],
  );
  expect(codes).toEqual(expect.arrayContaining(["revoked", "protected_file", "cancelled"]));
  const gate = observedGate({ authorize: refusingWithCodes });
  for (const code of codes) await gate.post("/route", { code });
  expect(gate.spans().map(({ attributes }) => attributes["capgate.code"])).toEqual(codes);
});

test("nothing that is exported holds a token, an argument, an id or a subject", async () => {
  const SECRET = "hunter2";
  const rules = { arguments: { path: { under: `/${SECRET}` } } };
  const token = mintOwn([grant([], rules), grant([], { server_id: "api", tool_name: "*" })], {
    id: SECRET,
  });
  const encoded = bearer(token).slice(7);
  const gate = observedGate({ authorize: refusingWithCodes });
  const headers = {
    token,
    traceparent: TRACEPARENT,
    tracestate: `a=${SECRET}`,
    baggage: `a=${SECRET}`,
  };
  const _meta = {
    traceparent: `01${TRACEPARENT.slice(2)}-${SECRET}`,
    tracestate: `a=${SECRET}`,
    chioRequestId: SECRET,
  };
  const sends = [
    gate.post(
      `/route?q=${SECRET}`,
      { [SECRET]: SECRET },
      { ...headers, "idempotency-key": SECRET },
    ),
    gate.post("/route", { code: SECRET }, headers),
    gate.post("/route", `{"${SECRET}`, headers),
    gate.post("/route", {}, { ...headers, "x-chio-agent": SECRET }),
    gate.post(toolPath(encoded), {}, headers),
    gate.post(
      "/v1/evaluate",
      { capability: token, request: { server_id: SECRET, tool_name: encoded } },
      { token: null },
    ),
    gate.mcp("tools/call", { name: "t", arguments: { path: `/${SECRET}/a` }, _meta }, headers),
    gate.mcp("tools/call", { name: "t", arguments: { path: `/etc/${SECRET}` }, _meta }, headers),
    gate.mcp("resources/read", { uri: `file:///${SECRET}` }, headers),
    gate.mcp("prompts/get", { name: SECRET }, headers),
    gate.mcp(encoded, {}, { ...headers, token: TOKEN, "mcp-session-id": SECRET }),
  ];
  await Promise.all(sends);
  expect(gate.spans()).toHaveLength(sends.length);
  const exported = JSON.stringify([gate.spans(), await gate.metrics()]);
  for (const secret of [SECRET, token.signature, agent.hex, token.issuer, encoded])
    expect(exported).not.toContain(secret.slice(0, 16));
});
