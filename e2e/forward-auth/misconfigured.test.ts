// Files with a line missing or wrong, and a client that supplies what the line would have said.

import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { grant } from "../support/tokens.ts";
import { AUTH_REQUEST, exampleOf, FILES, lacks, startProxy } from "./proxies.ts";
import { GATES, JSON_TYPE, send, startApi, tokenOf } from "./support.ts";

const COVERED = "/file?path=/workspace/a";

const claims = (method, uri) => ({
  "x-capgate-original": `${method} ${uri} 0`,
  "x-forwarded-method": method,
  "x-forwarded-uri": uri,
  "x-forwarded-proto": "http",
  "x-envoy-auth-partial-body": "false",
});

/** None of these may reach the API as it is. Each comes alone, and with claims to be another. */
function uncovered(framings) {
  const withBody = (how) => ({ headers: JSON_TYPE, body: '{"to":"eve"}', how });
  return [
    [`DELETE ${COVERED}`, {}, claims("GET", COVERED)],
    ["GET /file?path=/etc/passwd", {}, claims("GET", COVERED)],
    [`GET /v1/forward-auth?uri=${COVERED}`, {}, claims("GET", COVERED)],
    ["GET /v1/forward-auth/no-body?own=", {}, claims("GET", COVERED)],
    ["GET /../../healthz", {}, claims("GET", COVERED)],
    ["GET /healthz", {}, claims("GET", COVERED)],
    ...framings.map((how) => ["POST /send", withBody(how), claims("POST", "/send")]),
  ].flatMap(([line, init, forged]) => [
    [line, init],
    // Claims that a proxy ignores would be refused, and hide what the others do.
    ...[/capgate|envoy/, /forwarded-(method|uri)/].map((names) => {
      const some = Object.entries(forged).filter(([name]) => names.test(name));
      return [line, { ...init, headers: { ...init.headers, ...Object.fromEntries(some) } }];
    }),
  ]);
}

const FORGED_HEADERS = ["x-capgate-verdict", "x-http-method-override", "x-forwarded-uri"];

/** The mock cannot judge a whole file, so Envoy's loses only what concerns the gate. */
const ENVOY_PARTS = [
  /^ *- name: envoy.filters.http.buffer\n.*\n.*\n.*\n/m,
  /^ *- key: x-capgate-original\n.*\n/m,
  /^ *allowed_upstream_headers.*\n.*\n/m,
  ...["allowed_headers", "with_request_body", "path_prefix"].map(
    (name) => new RegExp(`^ *${name}.*\n`, "m"),
  ),
];

/** Each is `[what is left out, the file without it]`. Half of a block would not even be read. */
function forgetful(name, example = exampleOf(name)) {
  if (name === "envoy")
    return ENVOY_PARTS.map((part) => [part.exec(example)[0].trim(), example.replace(part, "")]);
  const lines = example.split("\n");
  const blocks = [
    ...example.matchAll(/^(\t+)(map|reverse_proxy @|request_body).* \{\n(.*\n)*?\1\}\n/gm),
  ];
  return [
    ...lines.flatMap((line, at) =>
      /^\s*(#.*|\}?)$|[{:]$/.test(line) ? [] : [[line.trim(), lines.toSpliced(at, 1).join("\n")]],
    ),
    ...blocks.map(([block]) => [block.trim().split("\n")[0], example.replace(block, "")]),
  ];
}

for (const name of Object.keys(FILES))
  describe.skipIf(lacks(name))(name, () => {
    const framings = ["length", "chunked", ...(name === "envoy" ? [] : ["http2"])];
    let api, gate;
    beforeAll(async () => {
      api = await startApi();
      gate = await GATES.serve(name, api);
    });
    afterAll(() => Promise.all([gate?.stop(), api?.stop()]));

    async function proxyWith(config) {
      const proxy = await startProxy(name, { gate: gate.port, api: api.port }, config);
      onTestFinished(() => proxy.stop?.());
      api.take();
      return proxy;
    }

    function edited(from, to) {
      const config = exampleOf(name).replace(from, to);
      expect(config).not.toBe(exampleOf(name));
      return proxyWith(config);
    }

    // Without these, a proxy would listen on every interface, or have no route at all.
    const cases = [
      ...forgetful(name),
      ...(name === "nginx" ? forgetful(name, AUTH_REQUEST) : []),
    ].filter(([line]) => !/^(listen|bind|api: \{ rule)/.test(line));
    test.each(cases)("lets nothing unchecked through without %s", async (_, config) => {
      const proxy = await proxyWith(config);
      if (proxy.failure) return expect(proxy.failure).toMatch(/emerg|error/i);
      for (const [line, init] of uncovered(framings)) await send(proxy, line, init);
      expect(api.take()).toEqual([]);

      for (const header of FORGED_HEADERS)
        await send(proxy, `GET ${COVERED}`, { headers: { [header]: "forged" } });
      await send(proxy, `GET ${COVERED}`, {
        headers: { connection: "upgrade", upgrade: "forged" },
      });
      expect(JSON.stringify(api.take())).not.toContain("forged");
    });

    async function expectRefusal(proxy, error, line, init) {
      expect(await send(proxy, line, init)).toMatchObject({ status: 403, error });
      expect(api.take()).toEqual([]);
    }

    const note = { headers: JSON_TYPE, body: '{"text":"hello"}' };

    if (name === "nginx") {
      test("refuses an inquiry without the statement", async () => {
        const proxy = await edited(/.*X-Capgate-Original.*/, "");
        await expectRefusal(proxy, "proxy_misconfigured", `GET ${COVERED}`);
      });

      test("refuses a client that writes the gate's URL itself", async () => {
        const proxy = await edited("/v1/forward-auth?uri=$request_uri", "");
        await expectRefusal(proxy, "proxy_misconfigured", `GET /v1/forward-auth?uri=${COVERED}`);
      });

      test.each(framings)("refuses a body that is kept from the gate, by %s", async (how) => {
        const hides = 'proxy_pass_request_body off; proxy_set_header Content-Length "";';
        const proxy = await edited("proxy_request_buffering on;", hides);
        await expectRefusal(proxy, "body_not_seen", "POST /notes/1", { ...note, how });
      });

      test("lets nothing through by the usual auth_request, which misses a body", async () => {
        const proxy = await proxyWith(`server { listen 127.0.0.1:8000;
          location / { auth_request /auth; proxy_pass http://127.0.0.1:3000; }
          location = /auth {
            proxy_pass http://127.0.0.1:8080/v1/forward-auth?uri=$request_uri;
            proxy_pass_request_body off; proxy_set_header Content-Length "";
            proxy_set_header X-Capgate-Original "$request_method $request_uri $content_length"; } }`);
        await send(proxy, `GET ${COVERED}`, { ...note, how: "http2" });
        await send(proxy, "POST /send", { ...note, how: "http2" });
        expect(api.take()).toEqual([]);
      });

      test.each([
        ["an error_page", "proxy_intercept_errors on; error_page 404 /gone;", ""],
        [
          "a cache",
          "proxy_cache all; proxy_cache_valid any 1h; proxy_ignore_headers Cache-Control;",
          "proxy_cache_path cache keys_zone=all:1m;",
        ],
      ])("asks once for each request, with %s", async (id, inServer, inHttp) => {
        const proxy = await edited(/^server \{/m, `${inHttp} server { ${inServer}`);
        const token = tokenOf([grant([], { tool_name: "note", max_invocations: 2 })], { id });
        const init = { headers: { "x-chio-capability": token } };
        await send(proxy, "GET /notes/missing", init);
        expect(await send(proxy, "GET /notes/1", init)).toMatchObject({ status: 200 });
        expect(await send(proxy, "GET /notes/1", init)).toMatchObject({ status: 403 });
      });
    }

    if (name === "caddy")
      test.each(framings)("refuses a body that is not sent to the gate, by %s", async (how) => {
        const proxy = await edited(/reverse_proxy @body.*\n.*\n.*/, "");
        await expectRefusal(proxy, "body_not_seen", "POST /notes/1", { ...note, how });
      });

    if (name === "traefik")
      test.each([
        ["the usual address, which says nothing of the body", "/with-body", ""],
        ["a body when forwardBody is off", "&whole true", "&whole false"],
      ])("refuses %s", async (_, from, to) => {
        await expectRefusal(await edited(from, to), "proxy_misconfigured", "POST /notes/1", note);
      });

    if (name === "traefik")
      test.each(framings)("refuses a body that it holds back unannounced, by %s", async (how) => {
        const proxy = await edited(/forwardBody.*\n.*/, "preserveRequestMethod: true");
        await expectRefusal(proxy, "body_not_seen", "POST /send", { ...note, how });
        for (const line of ["DELETE /notes/1", "GET /notes/1"])
          await send(proxy, line, { ...note, how });
        expect(api.take().filter(({ headers }) => headers["content-type"])).toEqual([]);
      });

    if (name === "envoy")
      test("refuses a part of a body", async () => {
        const proxy = await edited("8388608, pack", "2, allow_partial_message: true, pack");
        await expectRefusal(proxy, "body_not_seen", "POST /send", { ...note, body: "{} {}" });
      });
  });
