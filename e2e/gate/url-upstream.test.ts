// A gate whose upstream is a URL, served as the manual serves it in Node, and on workerd.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, get as httpGet } from "node:http";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { createGate } from "capgate/worker";
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { blocksOf } from "../support/examples.ts";
import { canonical, grant, issuer, mintGrants } from "../support/tokens.ts";
import { startWorker, variablesFor } from "../support/worker.ts";

const token = canonical(mintGrants(grant([], { server_id: "files", tool_name: "read" })));
const init = { headers: { "x-chio-capability": token }, redirect: "manual" };
const routes = [{ method: "GET", path: "/files/:name", server_id: "files", tool_name: "read" }];

let answer;
let seen;
let origin;
const server = createServer((request, response) => {
  seen = request;
  answer(response);
});
beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${server.address().port}`;
});
afterAll(() => server.close().closeAllConnections());

async function startRecipe(upstream) {
  const [gate, serving] = blocksOf("docs/reference/gate.md", "js");
  const input = [
    `const [issuerKey, revoked] = ["${issuer.hex}", new Set()];`,
    gate.replace("https://tools.internal.example", upstream),
    serving.replace("8787", "0").replace(/\);\s*$/, ", ({ port }) => console.log(port));"),
  ].join("\n");
  const child = spawn(process.execPath, ["--input-type=module", "--eval", input], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [port] = await once(child.stdout, "data");
  return { url: `http://127.0.0.1:${Number(port)}`, stop: () => child.kill() };
}

async function startOnWorkerd(upstream) {
  const variables = variablesFor({ trustedIssuers: [issuer.hex], routes, upstream });
  return startWorker(variables, "e2e/gate/approving-gate.ts");
}

describe.each([
  ["the manual's Node recipe", startRecipe],
  ["workerd", startOnWorkerd],
])("%s", (_, start) => {
  let gate;
  beforeAll(async () => {
    gate = await start(`${origin}/api`);
  });
  afterAll(() => gate.stop());
  const get = (path = "/files/a", from = gate) => fetch(from.url + path, init);

  test.each([
    ["identity", (text) => text],
    ["gzip", gzipSync],
    ["br", brotliCompressSync],
  ])("passes on a JSON reply in the encoding %s", async (encoding, encode) => {
    const headers = { "content-type": "application/json", "content-encoding": encoding };
    answer = (response) => response.writeHead(201, headers).end(encode('{"read":"a"}'));
    const response = await get();
    expect([response.status, await response.json()]).toEqual([201, { read: "a" }]);
    expect(response.headers.get("vary")).toContain("X-Chio-Capability");
  });

  test("streams a reply as it comes, with each of its cookies", async () => {
    let open;
    answer = (response) => {
      const headers = { "content-type": "text/event-stream", "set-cookie": ["a=1", "b=2"] };
      open = response.writeHead(200, headers);
      open.write("data: 1\n\n");
    };
    const response = await get();
    expect(response.headers.getSetCookie()).toEqual(["a=1", "b=2"]);
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    expect((await reader.read()).value).toBe("data: 1\n\n");
    open.end("data: 2\n\n");
    expect((await reader.read()).value).toBe("data: 2\n\n");
    expect((await reader.read()).done).toBe(true);
  });

  test("asks that no cache answer for the upstream", async () => {
    answer = (response) => response.end();
    await get();
    expect(seen.headers["cache-control"]).toBe("no-cache");
  });

  test("leaves the upstream free to answer a conditional request with 304", async () => {
    answer = (response) => response.writeHead(304).end();
    const headers = { ...init.headers, "if-none-match": '"1"' };
    // Not `fetch`, which adds a `Cache-Control` of its own.
    const [response] = await once(httpGet(`${gate.url}/files/a`, { headers }), "response");
    expect([response.resume().statusCode, seen.headers["cache-control"]]).toEqual([
      304,
      "max-age=0",
    ]);
  });

  test("moves a cookie from the upstream's host and path to the gate's", async () => {
    const cookies = [
      "a=1; Domain=127.0.0.1; Path=/api; HttpOnly",
      "b=2; path=/api/x",
      "c=3; Path=/",
    ];
    answer = (response) => response.writeHead(200, { "set-cookie": cookies }).end();
    expect((await get()).headers.getSetCookie()).toEqual([
      "a=1; Path=/; HttpOnly",
      "b=2; Path=/x",
      "c=3; Path=/",
    ]);
  });

  test.each([
    ["http://HOST/api/files/b?x=1#y", "/files/b?x=1#y"],
    ["https://HOST/api", "/"],
    ["//HOST/api/x", "/x"],
    ["/api/x", "/x"],
    ["b", "/files/b"],
    ["http://HOST/apiary", null],
    ["/login", null],
    ["http://HOST/api//evil.test/", null],
    ["https://storage.example/signed?x=1", "https://storage.example/signed?x=1"],
  ])("shows the upstream's %s as %s", async (given, shown) => {
    const url = given.replace("HOST", new URL(origin).host);
    const link = `<${url}>; rel="next", <https://docs.example/>; rel="help"`;
    answer = (response) =>
      response.writeHead(302, { location: url, "content-location": url, link }).end();
    const { headers } = await get();
    expect([headers.get("location"), headers.get("content-location")]).toEqual([shown, shown]);
    expect(headers.get("link")).toBe(
      `${shown ? `<${shown}>; rel="next", ` : ""}<https://docs.example/>; rel="help"`,
    );
  });

  test("sends the URL's own query, which no client can replace or see", async ({
    onTestFinished,
  }) => {
    const keyed = await start(`${origin}/api?code=s3cret`);
    onTestFinished(keyed.stop);
    answer = (response) => response.writeHead(307, { location: `${origin}${seen.url}` }).end();
    const response = await get("/files/a?x=1", keyed);
    expect(seen.url).toBe("/api/files/a?code=s3cret&x=1");
    expect(response.headers.get("location")).toBe("/files/a?x=1");
    answer = (response) => {
      const location = `https://login.example/?next=${encodeURIComponent(seen.url)}&zipcode=s3cret`;
      response.writeHead(302, { location }).end(`Redirecting to ${origin}${seen.url}`);
    };
    const login = await get("/files/a", keyed);
    expect([login.headers.get("location"), await login.text()]).toEqual([
      "https://login.example/?next=%2Fapi%2Ffiles%2Fa%3F&zipcode=s3cret",
      "",
    ]);
    seen = undefined;
    for (const name of ["code", "CODE", "c%6fde"])
      expect((await get(`/files/a?${name}=2`, keyed)).status).toBe(400);
    expect(seen).toBeUndefined();
  });
});

test("in Node, a tool that outlasts the patience of fetch gets 504", async ({ onTestFinished }) => {
  const usual = getGlobalDispatcher();
  onTestFinished(() => setGlobalDispatcher(usual));
  setGlobalDispatcher(new Agent({ headersTimeout: 100 }));
  answer = () => undefined;
  const options = { trustedIssuers: [issuer.hex], routes, authorize: () => true, log: false };
  const gate = createGate({ ...options, upstream: origin });
  const response = await gate.fetch(new Request("http://gate.test/files/a", init));
  expect([response.status, (await response.json()).error]).toEqual([504, "upstream_timeout"]);
});
