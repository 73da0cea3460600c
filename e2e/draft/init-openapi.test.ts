import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { Ajv } from "ajv";
import { parsePolicy } from "capgate/policy";
import { createGate } from "capgate/worker";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { signed, workplace } from "./support.ts";

const SHOP = resolve("e2e/draft/shop-api.yaml");
const { cwd, write, capgate, testPolicy } = workplace();

const init = (paths, rest = {}, ...flags) =>
  capgate(["init", "--openapi", "-", ...flags], {
    input: JSON.stringify({ openapi: "3.0.3", paths, ...rest }),
  });
const withBody = (schema) => ({ requestBody: { content: { "application/json": { schema } } } });

/** Sends `METHOD /path` through a real gate. It gives `pass`, `ask`, or the status of a refusal. */
async function gateFor({ status, stdout, stderr }) {
  expect(status, stderr).toBe(0);
  const { policy, token } = await signed(stdout);
  const gate = createGate({
    trustedIssuers: [JSON.parse(token).issuer],
    routes: policy.routes,
    log: false,
    enforces: ["approval"],
    authorize: () => true,
    upstream: ({ headers }) => {
      const { unenforced } = JSON.parse(headers.get("x-capgate-verdict"));
      return new Response(null, { status: unenforced.includes("approval") ? 202 : 200 });
    },
  });
  return async (line, body, type = "application/json") => {
    const [method, path] = line.split(" ");
    const headers = {
      "x-chio-capability": Buffer.from(token).toString("base64url"),
      ...(body && { "content-type": type }),
    };
    const sent = typeof body === "object" ? JSON.stringify(body) : body;
    const request = new Request(`http://localhost${path}`, { method, headers, body: sent });
    const answer = await gate.fetch(request);
    return { 200: "pass", 202: "ask" }[answer.status] ?? answer.status;
  };
}

describe("a shop's API", () => {
  let draft;
  let send;
  beforeAll(async () => {
    draft = await capgate(["init", "--openapi", SHOP]);
    send = await gateFor(draft);
  });

  test.each([
    ["GET /v2", "pass"],
    ["GET /v2/", "pass"],
    ["GET /v2/pets", "pass"],
    ["GET /v2/pets?limit=5&sold=true&size=2&tag=a&page=1&sort=name&api_key=k", "pass"],
    ["GET /v2/pets?path=/etc/x&email=a@example.org", "pass"],
    ["POST /v2/pets", "ask", { name: "Rex", barks: true, file: "../a", parent: {}, breed: 1 }],
    ["POST /v2/pets", "ask", { name: "Tom", lives: null, file: null }],
    ["QUERY /v2/pets", "ask", { anything: 1 }],
    ["GET /v2/pets/7", "pass"],
    ["HEAD /v2/pets/7", "pass"],
    ["PUT /v2/pets/7", "ask", { id: 7, name: "Rex" }],
    ["DELETE /v2/pets/7", "ask"],
    ["COPY /v2/pets/7", "ask"],
    ["GET /v2/pets/export", "pass"],
    ["POST /v2/pets/7/toys", "ask", { id: 9 }],
    ["PUT /v2/pets/7/photo", "ask", "bytes", "image/png"],
    ["POST /v2/pets/7/photo", "ask", "--b--", "multipart/form-data; boundary=b"],
    ["PATCH /v2/labels/bug", "ask", { name: "fault" }],
    ["GET /v2/users/me/", "pass"],
    ["GET /v2/reports/q3.json?pretty=1", "pass"],
    ["GET /v2/search?q=a", "pass"],
    ["GET /v2/search/", "pass"],
    ["GET /v2/preview?url=https://example.org", "ask"],
    ["GET /v2/secrets", "ask"],
    ["GET /health", "pass"],
    ["POST /v2/orders/7/pay", "ask"],
    ["GET /v2/pets?tag=a&tag=b", "pass"],
    ["POST /v2/imports?mode=add", "ask", [{ name: "Rex" }]],
    ["DELETE /v2/imports", "ask", { scope: "mine" }],

    ["GET /pets", 404],
    ["GET /v2/pets?limit=1&limit=2", 400],
    ["DELETE /v2/imports?scope=mine", 400],
    ["POST /v2/pets?barks=true", 400, { name: "Rex" }],
    ["PATCH /v2/pets/7", 404],
    ["GET /v2/pets?debug=1", 403],
    ["GET /v2/pets?session=1", 403],
    ["GET /v2/pets/7?api_key=k", 403],
    ["GET /v2/pets?filter[a]=1", 400],
    ["POST /v2/pets", 403, { name: "Rex", admin: true }],
    ["POST /v2/pets", 403, { name: "Rex", created: "today" }],
    ["POST /v2/pets", 415, "<pet/>", "application/xml"],
    ["PUT /v2/pets/7", 400, { id: 8 }],
    ["GET /v2/reports/q3.xml", 403],
    ["GET /v2/reports/q3.json?everything=1", 403],
    ["PATCH /v2/pets/7/photo", 404],
    ["POST /v2/login", 404],
    ["POST /v2/things", 404],
    // These are left out, and each fits the route of another operation.
    ["PUT /v2/pets/batch", 403],
    ["PUT /v2/pets/Batch", 400],
    ["PUT /v2/pets/%62atch", 400],
    ["DELETE /v2/pets/7:purge", 403],
    ["DELETE /v2/pets/7%3APURGE", 403],
    ["GET /v2/pets/$count", 403],
    ["HEAD /v2/pets/%24count", 403],
    ["POST /v2/orders/recent/monday", 403],
  ])("%s gets %s (%#)", async (line, outcome, body, type) =>
    expect(await send(line, body, type)).toBe(outcome),
  );

  test("its own tests pass, and the JSON Schema takes it", async () => {
    expect((await testPolicy(draft.stdout)).status).toBe(0);
    const schema = JSON.parse(readFileSync("dist/policy.schema.json", "utf8"));
    expect(new Ajv({ strict: false }).validate(schema, parsePolicy(draft.stdout))).toBe(true);
    expect(draft.stderr).toContain("drafted the server shop,");
    expect(draft.stderr).not.toContain("16 KB");
    expect(draft.stdout + draft.stderr).not.toContain("hunter2");
  });

  test("tools are named by their ids, or else by their paths", () => {
    expect(parsePolicy(draft.stdout).routes).toEqual(
      expect.arrayContaining(
        [
          ["POST", "/v2/pets", "add_pet_now"],
          ["GET", "/v2/pets/:id", "get_pets_id"],
          ["PUT", "/v2/pets/:id", "put_pets_id"],
          ["GET", "/v2/users/:user_id/", "getUser"],
          ["PATCH", "/v2/labels/:name_in_path", "patch_labels_name"],
        ].map(([method, path, tool_name]) => ({ method, path, server_id: "shop", tool_name })),
      ),
    );
  });

  test.each([
    ["TRACE /v2/pets/{id}", "its method"],
    ["PUT /v2/pets/batch", "neither an object nor an array"],
    ["DELETE /v2/pets/{id}:purge", "no route can spell"],
    ["PATCH /v2/pets/{id}/photo", "as a form"],
    ["POST /v2/remote", "nothing is fetched"],
    ["GET /v2/circle", "in a circle"],
    ["GET /v2/strict", "brackets"],
    ["POST /v2/things", "those of another operation"],
    ["GET /v2/pets: lost", "where it goes"],
    ["GET /v2/pets: filter", "brackets"],
  ])("%s is named, with its reason", (label, reason) => {
    const notes = draft.stdout.split(/^(?=# (?:Left out|Not served))/m);
    expect(notes.find((note) => note.includes(`# - ${label}\n`))?.split("\n")[0]).toContain(reason);
  });

  test("an operation that is not chosen does not pass as one that is", async () => {
    const flags = ["--tag", "pets", "--path", "/labels", "--base-path", "/", "--server", "s"];
    const chosen = await gateFor(await capgate(["init", "--openapi", SHOP, ...flags]));
    const lines = ["GET /pets/7", "PATCH /labels/a", "GET /pets/export", "HEAD /pets/export"];
    const outcomes = await Promise.all([...lines, "GET /search"].map((line) => chosen(line)));
    expect(outcomes).toEqual(["pass", "ask", 403, 403, 404]);
  });

  const yaml = readFileSync(SHOP, "utf8");
  test.each([
    ["JSON with tabs", JSON.stringify(parse(yaml), null, "\t")],
    ["UTF-16 with CRLF", Buffer.from(`\ufeff${yaml.replaceAll("\n", "\r\n")}`, "utf16le")],
  ])("saved as %s, it gives the same draft", async (_, input) =>
    expect(await capgate(["init", "--openapi", "-"], { input })).toEqual(draft),
  );
});

describe("the values that a document allows", () => {
  const input = `
    openapi: 3.1.0
    paths:
      /items/{id}:
        parameters: [{ name: id, in: path, schema: { type: integer } }]
        get:
          parameters:
            - { name: view, in: query, required: true, schema: { $ref: "#/View" } }
            - { name: size, in: query, schema: { type: integer, enum: [1, 2] } }
            - { name: shift, in: query, schema: { type: number, maximum: 10 } }
            - name: page
              in: query
              schema: { anyOf: [{ type: integer, minimum: 1, maximum: 9223372036854775807 }, { type: "null" }] }
            - { name: views, in: query, explode: false, schema: { type: array, enum: [a, b] } }
            - { name: since, in: query, schema: { oneOf: [{ type: integer, minimum: 0 }, { type: string }] } }
            - { name: skip, in: query, allowEmptyValue: true, schema: { type: integer, minimum: 1 } }
            - { name: odd, in: query, schema: { type: integer, minimum: 2, maximum: 1 } }
            - { name: version, in: query, schema: { type: string, enum: [1.0] } }
        put: &put
          requestBody:
            required: true
            content:
              application/json:
                schema:
                  required: [state, rank]
                  properties:
                    state: { type: string, enum: [open, "*"] }
                    rank: { type: integer, nullable: true, enum: [1, 2] }
                  oneOf:
                    - required: [state, rank]
                      properties: { kind: { const: cat }, age: { type: integer, maximum: 20 } }
                    - { required: [state, rank], properties: { kind: { const: dog }, age: {} } }
        patch: *put
      /items/{id}:purge: { get: {} }
      /kinds/{kind}: { get: { parameters: [{ name: kind, in: path, schema: { enum: [a, 1] } }] } }
      /sets/{set}: { get: { parameters: [{ name: set, in: path, schema: { enum: [a, $all] } }] } }
      /sets/$all: { get: {} }
      /both: { get: { parameters: [{ name: by, in: query, required: true, schema: { enum: [a] } }] } }
      /both/: { get: {} }
    View: { allOf: [{ $ref: "#/View" }, { type: string, enum: [short, full] }] }`;
  let draft;
  let send;
  beforeAll(async () => {
    draft = await capgate(["init", "--openapi", "-"], { input });
    send = await gateFor(draft);
  });

  test.each([
    ["GET /items/-7?view=full&size=2&shift=-2.5&page=99999999999999999", "pass"],
    ["GET /items/7?view=short&views=a,b&since=today&odd=5&version=1.0&skip=", "pass"],
    ["PUT /items/7", "ask", { state: "*", rank: 1, kind: "dog", age: 30 }],
    ["PUT /items/7", "ask", { state: "open", rank: null, kind: "cat" }],
    ["PATCH /items/7", "ask", { rank: 2 }],
    ["GET /kinds/1", "pass"],
    ["GET /both/", "pass"],

    ["GET /items/export?view=full", 403],
    ["GET /items/7:purge?view=full", 403],
    ["GET /items/7", 403],
    ["GET /items/7?view=raw", 403],
    ["GET /items/7?view=full&size=3", 403],
    ["GET /items/7?view=full&shift=11", 403],
    ["GET /items/7?view=full&page=0", 403],
    ["PUT /items/7", 403, { rank: 1 }],
    ["PUT /items/7", 403, { state: "closed", rank: 1 }],
    ["PATCH /items/7", 403, { kind: "fox" }],
    ["GET /kinds/b", 403],
    ["GET /sets/$all", 403],
  ])("%s gets %s (%#)", async (line, outcome, body) =>
    expect(await send(line, body)).toBe(outcome),
  );

  test("its own tests pass", async () => expect((await testPolicy(draft.stdout)).status).toBe(0));
});

test("a read that asks does not pass as one that is granted", async () => {
  const get = (operationId) => ({ get: { operationId } });
  const paths = {
    "/files/{name}": { ...get("file"), head: {} },
    "/files/password": get("a"),
    "/{owner}/credentials": get("b"),
    "/secret/data/{name}": get("c"),
    "/environments/{name}/builds": get("d"),
  };
  const send = await gateFor(await init(paths));
  const expected = {
    "HEAD /files/a": "pass",
    "GET /files/password": "ask",
    "HEAD /files/password": 403,
    "GET /me/credentials": "ask",
    "GET /files/credentials": 403,
    "GET /secret/data/a": "ask",
    "GET /environments/a/builds": "pass",
  };
  for (const [line, outcome] of Object.entries(expected))
    expect(await send(line), line).toBe(outcome);
});

test("Swagger 2.0", async () => {
  const input = `
    swagger: 2.0
    basePath: /api
    consumes: [application/json]
    security: [{ key: [] }]
    securityDefinitions: { key: { type: apiKey, in: query, name: key } }
    definitions:
      Note: { properties: { text: { type: string } } }
      Base: { discriminator: kind, properties: { kind: {} } }
    paths:
      /notes:
        get: &get { parameters: [{ name: 404, in: query, type: array, collectionFormat: csv }] }
        head: { <<: *get }
        options: { parameters: [{ name: n, in: query, type: integer, maximum: 5 }] }
        post: { parameters: [{ name: body, in: body, schema: { $ref: "#/definitions/Note" } }] }
        patch: { parameters: [{ name: body, in: body, schema: { $ref: "#/definitions/Base" } }] }
        put: { parameters: [{ name: file, in: formData, type: file }] }
        delete: { parameters: [{ name: id, in: formData, type: string }] }`;
  const send = await gateFor(await capgate(["init", "--openapi", "-"], { input }));
  expect(await send("GET /api/notes?404=a,b&key=k")).toBe("pass");
  expect(await send("HEAD /api/notes?404=a")).toBe("pass");
  expect(await send("OPTIONS /api/notes?n=5")).toBe("ask");
  expect(await send("OPTIONS /api/notes?n=6")).toBe(403);
  expect(await send("POST /api/notes", { text: "a" })).toBe("ask");
  expect(await send("POST /api/notes", { body: "a" })).toBe(403);
  expect(await send("PATCH /api/notes", { kind: "list", items: [] })).toBe("ask");
  expect(await send("PUT /api/notes", "--b--", "multipart/form-data; boundary=b")).toBe("ask");
  expect(await send("DELETE /api/notes")).toBe(404);
});

test("a server's URL gives only its path", async () => {
  const urls = {
    "https://me:hunter2@example.com:8443/a/v1?key=hunter2": "/a/v1",
    "//example.com": "",
    "example.com/v1": "/v1",
    "localhost:3000/v1": "/v1",
    "{origin}/v1": "/v1",
    "./v1/": "/v1",
    "v1.2": "/v1.2",
    "/{tenant}": "/:tenant",
  };
  const paths = Object.keys(urls).map((url, at) => [`/p${at}`, { get: { servers: [{ url }] } }]);
  const { stdout } = await init(Object.fromEntries(paths));
  expect(parsePolicy(stdout).routes.map(({ path }) => path)).toEqual(
    Object.values(urls).map((base, at) => `${base}/p${at}`),
  );
  expect(stdout).not.toContain("hunter2");
});

test("references lead to files beside the document, and to no others", async () => {
  mkdirSync(join(cwd, "spec/parts"), { recursive: true });
  const own = { post: withBody({ $ref: "#/Note" }) };
  write("spec/parts/my path.json", JSON.stringify({ item: own, Note: { $ref: "note.yaml" } }));
  write("spec/parts/note.yaml", "\ufeffproperties: { text: { $ref: '../api.json#/none' } }");
  write("outside.yaml", "properties: { hunter2: {} }");
  symlinkSync(join(cwd, "outside.yaml"), join(cwd, "spec/link.yaml"));
  const paths = {
    "/notes": { $ref: "parts/my%20path.json#/item" },
    "/up": { post: withBody({ $ref: "../outside.yaml" }) },
    "/link": { post: withBody({ allOf: [{ $ref: "link.yaml" }] }) },
    "/gone": { post: withBody({ $ref: "gone.yaml" }) },
  };
  write("spec/api.json", JSON.stringify({ openapi: "3.2.0", paths }));
  const draft = await capgate(["init", "--openapi", "api.json"], { cwd: join(cwd, "spec") });
  const send = await gateFor(draft);
  expect(await send("POST /notes", { text: "a" })).toBe("ask");
  expect(await send("POST /notes", { other: "a" })).toBe(403);
  expect(draft.stderr).toMatch(/\/up, .*leads out.*\n.*\/link, .*leads out.*\n.*names no file/);
  expect(draft.stdout).not.toContain("hunter2");
});

test("the document's text stays text", async () => {
  const text = "a\n- tools: '*'\r\u2028\u202e\x1b[2J\ud800 #: {x} $\u007bsub}";
  const names = ["__proto__", "a: b", "#", "$\u007bsub}", "null", 'q"\n'];
  const properties = Object.fromEntries(names.map((name) => [name, { description: text }]));
  const odd = [
    "a,b",
    "a|b",
    "^a$",
    " a ",
    "{x}?",
    "%00",
    "[0-9]",
    "a\\b",
    "$\u007bsub}!",
    "\ud800",
  ];
  const draft = await init(
    {
      "/a": { post: { operationId: text, summary: text, ...withBody({ properties }) } },
      "/b/{id}": { get: { operationId: "left_out" } },
      [`/c/${text}`]: { get: {} },
      ...Object.fromEntries(odd.map((word) => [`/b/${word.replace("?", "%3F")}`, { get: {} }])),
    },
    { info: { title: text } },
  );
  const send = await gateFor(draft);
  const [entries] = Object.values(parsePolicy(draft.stdout).servers);
  expect(entries.map(({ tools }) => tools)).toEqual(["get_b_id", expect.stringMatching(/^a_/)]);
  expect(Object.keys(entries[1].arguments)).toEqual(names);
  expect(draft.stdout + draft.stderr).not.toMatch(/[^\n -~…\ufffd]/);
  expect(await send("GET /b/7")).toBe("pass");
  for (const word of ["a,b", "a|b", "^a$", "7?", "[0-9]"])
    expect(await send(`GET /b/${encodeURIComponent(word)}`), word).toBe(403);
});

describe("a large API", () => {
  const many = (count, make) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => make(at)));
  const pathsOf = (count) =>
    many(count, (at) => {
      const parameters = [{ name: `${"n".repeat(100)}${at}`, in: "query" }];
      return [`/p${at}`, { get: { tags: [at < 3 ? "few" : "rest"], parameters } }];
    });

  test("a token that is too large for a header is drafted, with a way to choose", async () => {
    const { status, stderr } = await init(pathsOf(80));
    expect([status, stderr]).toEqual([0, expect.stringMatching(/16 KB.*--tag.*"rest" \(77\)/)]);
  });

  test("one that is too large for a token is refused, and a part of it is not", async () => {
    const { status, stdout, stderr } = await init(pathsOf(2500));
    expect([status, stdout]).toEqual([2, ""]);
    expect(stderr).toMatch(/2500 operations do not fit.*--tag.*"few" \(3\)/);
    const part = await init(pathsOf(2500), {}, "--tag", "few");
    expect(parsePolicy(part.stdout).routes).toHaveLength(3);
  });

  test("paths that all overlap one another are refused", async () => {
    const crossing = (at) => (at % 2 ? [`/a${at}/{x}`, { get: {} }] : [`/{x}/$${at}`, { get: {} }]);
    expect((await init(many(600, crossing))).stderr).toContain("more than 50000 ways");
  });
});

test.each([
  ["a: 1", [], "expected openapi: 3.0"],
  ["openapi: 4.0.0", [], "expected openapi: 3.0"],
  ["openapi: 3.1.0\npaths:\n  /a: {}\n  /a: {}", [], "duplicated mapping key at line 4"],
  ["```yaml\nopenapi: 3.1.0\n```", [], "Markdown fence"],
  ["openapi: 3.1.0", [], "no operations"],
  ["{ openapi: 3.1.0, paths: { /a: { $ref: gone.yaml } } }", [], '"/a" cannot be read'],
  ["{ openapi: 3.1.0, paths: { /v1/evaluate: { post: {} } } }", [], "the gate's own"],
  ["{ openapi: 3.1.0, paths: { /a: { get: {} } } }", ["--tag", "b"], 'has the tag "b"'],
  ["", ["--base-path", "v1"], "--base-path takes"],
  ["", ["--folder", "."], "cannot be used with"],
])("%j with %j is refused", async (input, flags, message) => {
  const { status, stdout, stderr } = await capgate(["init", "--openapi", "-", ...flags], { input });
  expect([status, stdout, stderr]).toEqual([2, "", expect.stringContaining(message)]);
});

test.each([
  ["method: GET, path: /b, server: s", "write server_id"],
  ["method: 'GET,HEAD', path: /b, server_id: s", "one HTTP method"],
  ["method: GET, path: '/b/{id}', server_id: s", "such as /files/:name"],
  ["method: GET, path: b, server_id: s", "such as /files/:name"],
  ["method: GET, path: /b, server_id: S", 'no server "S"'],
  ["method: get, path: '/a/:name', server_id: s", "an earlier route"],
])("capgate test refuses the route { %s }", async (route, message) => {
  const { status, stderr } = await testPolicy(`servers: { s: [{ tools: t }] }
tests: [{ server: s, tool: t, expect: pass }]
routes:
  - { method: GET, path: "/a/:id", server_id: s, tool_name: t }
  - { ${route}, tool_name: denied }`);
  expect([status, stderr]).toEqual([2, expect.stringMatching(`line 5.*${message}`)]);
});
