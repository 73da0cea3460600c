// One table of HTTP requests, with the answer that every host has to give.

import { gzipSync } from "node:zlib";
import { generateKey } from "capgate";
import { tokenFor } from "./support.ts";

const POLICY = `
servers:
  notes:
    - tools: read
      arguments: { id: { not_like: "secret*" } }
    - tools: write
      arguments: { id: {}, text: {}, amount: { max: 10 }, dry_run: true }
    - tools: share
      arguments: { id: {} }
      ask: true
    - tools: refund
      arguments: { id: {} }
      max_invocations: 1
    - tools: archive
      arguments: { id: 7 }
    - tools: upload
      arguments: { name: { like: "*.png" } }
    - tools: search
      arguments: { tag: { each: { not_like: "secret*" }, optional: true }, "*": {} }
    - tools: deploy
      arguments: { dry_run: true, target: staging, note: {} }
    - tools: discard
      arguments: { owner: me }
    - tools: bulk
      arguments: { items: { each: { max: 10 } } }
`;

export const token = await tokenFor(POLICY);
const forged = await tokenFor(POLICY, { key: await generateKey() });

export const BODY_LIMIT = 90_000;

const bearer = (text = token) => ["authorization", `Bearer ${btoa(text)}`];
const OWN = ["x-chio-capability", token];
const typed = (type) => ["content-type", type];
const JSON_TYPE = typed("application/json");

const get = (url, ...headers) => ({ method: "GET", url, headers: [OWN, ...headers] });
const send = (method, url, body, ...headers) => ({ method, url, body, headers: [OWN, ...headers] });
const post = (url, body, ...headers) => send("POST", url, body, JSON_TYPE, ...headers);
const write = (members, ...headers) =>
  post("/notes/1", JSON.stringify({ ...NOTE, ...members }), ...headers);

const NOTE = { text: "hi", amount: 1, dry_run: true };
const NOTE_TEXT = JSON.stringify(NOTE);
const LONG = "é".repeat(40_000);
const LONG_TEXT = JSON.stringify({ ...NOTE, text: LONG });
const MULTIPART = "multipart/form-data; boundary=b";
const partNamed = (name) =>
  `--b\r\nContent-Disposition: form-data;\r\n name="${name}"\r\n\r\n<input name="_method">\r\n--b--\r\n`;
const many = (count) => Array.from({ length: count }, (_, index) => [`a${index}`, "1"]);
const queryOf = (pairs) => `${new URLSearchParams(pairs)}`;

const runs = (tool, args, more) => ({ status: 200, tool, arguments: args, ...more });
const wrote = (more) => runs("write", { id: "1", ...NOTE, ...more });
const refused = (status, error) => ({ status, error });
const denied = (code, status = 403) => ({ status, error: "chio_access_denied", code });
const NEEDS_MORE = refused(409, "chio_approval_required");
const NO_ROUTE = refused(404, "not_found");
const BAD_TYPE = refused(415, "unsupported_media_type");
const MISPLACED = refused(400, "misplaced_argument");
const OUT_OF_SCOPE = denied("out_of_scope");

/**
 * A row may end with `inBytes`, if its fault is in the bytes, and a parser that comes first hides it
 * or refuses it itself. A row's answer may be a list of refusals, if the platform mends or refuses the
 * URL before capgate sees it.
 */
export const CASES = [
  // Ordinary calls.
  ["a read", get("/notes/1"), runs("read", { id: "1" })],
  ["a bearer token", { ...get("/notes/1"), headers: [bearer()] }, runs("read", { id: "1" })],
  ["an escaped parameter", get("/notes/caf%C3%A9%20%3F%23"), runs("read", { id: "café ?#" })],
  ["a number in the path", send("POST", "/notes/7/archive"), runs("archive", { id: "7" })],
  ["a query", get("/search?q=a+b%26c&flag"), runs("search", { q: "a b&c", flag: "" })],
  ["a write", write(), wrote()],
  ["a null", write({ text: null }), wrote({ text: null })],
  [
    "a charset",
    send("POST", "/notes/1", NOTE_TEXT, typed("Application/JSON; charset=UTF-8")),
    wrote(),
  ],
  ["a byte-order mark", post("/notes/1", `\ufeff${NOTE_TEXT}`), wrote()],
  ["a body in chunks", post("/notes/1", [NOTE_TEXT.slice(0, 9), NOTE_TEXT.slice(9)]), wrote()],
  ["a long body", post("/notes/1", LONG_TEXT), wrote({ text: LONG })],
  ["a long body in chunks", post("/notes/1", LONG_TEXT.match(/.{1,999}/g)), wrote({ text: LONG })],
  ["an empty body in chunks", post("/notes/7/archive", []), runs("archive", { id: "7" })],
  ["a type and no body", post("/notes/7/archive"), runs("archive", { id: "7" })],
  ["the path's id in the body", write({ id: "1" }), wrote()],
  ...[3, 65_536, 65_537, 80_000].map((bytes) => [
    `an upload of ${bytes} bytes`,
    send("PUT", "/files/a.png", Buffer.alloc(bytes, 0xff), typed("image/png")),
    runs("upload", { name: "a.png" }, { bytes }),
  ]),
  [
    "1,000 names in the query",
    get(`/search?${queryOf(many(1000))}`),
    runs("search", Object.fromEntries(many(1000))),
  ],
  ["a list in the query", get("/search?tag=a&tag=b"), runs("search", { tag: ["a", "b"] })],
  ["a list of one", get("/search?tag=a"), runs("search", { tag: ["a"] })],
  ["an array as the body", post("/bulk", "[1,2]"), runs("bulk", { items: [1, 2] })],
  [
    "arguments in both places",
    post("/deploy?dry_run=true&note=hi", '{"target":"staging"}'),
    runs("deploy", { dry_run: "true", note: "hi", target: "staging" }),
  ],
  ["a DELETE with a query", send("DELETE", "/drafts?owner=me"), runs("discard", { owner: "me" })],

  // The token and the authority.
  ["no token", { ...get("/notes/1"), headers: [] }, denied("malformed_token", 401)],
  [
    "a token in the URL",
    { ...get(`/notes/1?chio_capability=${encodeURIComponent(token)}`), headers: [] },
    denied("malformed_token", 401),
  ],
  [
    "a stranger's token",
    { ...get("/notes/1"), headers: [bearer(forged)] },
    denied("untrusted_issuer"),
  ],
  [
    "an edited token",
    { ...get("/notes/1"), headers: [bearer(token.replace("secret", "sacred"))] },
    denied("invalid_signature"),
  ],
  [
    "two bearer tokens",
    { ...get("/notes/1"), headers: [bearer(), bearer(forged)] },
    denied("malformed_token"),
  ],
  ["another agent", get("/notes/1", ["x-chio-agent", "ab".repeat(32)]), denied("subject_mismatch")],
  ["a tool that is not granted", send("DELETE", "/notes/1"), OUT_OF_SCOPE],
  ["a fixed word beside a parameter", get("/notes/export"), OUT_OF_SCOPE],
  ["a parameter outside its rule", get("/notes/secret1"), OUT_OF_SCOPE],
  ["the same, escaped", get("/notes/%73ecret1"), OUT_OF_SCOPE],
  ["a member outside its rule", write({ amount: 11 }), OUT_OF_SCOPE],
  ["a member that no rule names", write({ admin: true }), OUT_OF_SCOPE],
  ["a name in the query that no rule names", get("/notes/1?all=1"), OUT_OF_SCOPE],
  ["the authority's no", get("/notes/declined"), denied("capability_only")],
  ["a grant that asks", send("POST", "/notes/1/share"), NEEDS_MORE],
  ["a grant that counts", send("POST", "/notes/1/refund"), NEEDS_MORE],

  // Paths that a framework would route, and a gateway's pattern has missed.
  ["a handler that no route lists", get("/admin"), NO_ROUTE],
  ["another case", get("/NOTES/secret1"), NO_ROUTE],
  ["a fixed word in another case", get("/notes/EXPORT"), refused(400, "invalid_path")],
  ["a fixed word, escaped", get("/notes/%65xport"), [refused(400, "invalid_path"), OUT_OF_SCOPE]],
  ["a trailing slash", get("/notes/secret1/"), NO_ROUTE],
  ["a doubled slash", get("//notes/secret1"), NO_ROUTE],
  [
    "HEAD, which goes to the handler of GET",
    { ...get("/notes/secret1"), method: "HEAD" },
    { status: 404 },
  ],
  ["dot segments", get("/notes/1/../../admin"), NO_ROUTE],
  ["escaped dots", get("/notes/%2e%2e/admin"), [NO_ROUTE, { status: 400 }]],
  ["dots and a semicolon", get("/notes/..;/admin"), NO_ROUTE],
  ["an escaped slash", get("/notes/..%2Fadmin"), [refused(400, "invalid_path"), NO_ROUTE]],
  ["a NUL", get("/notes/1%00"), refused(400, "invalid_path")],
  ["a newline", get("/notes/%0Asecret"), refused(400, "invalid_path")],
  ["a broken escape", get("/notes/%ff"), { status: 400 }],

  // Headers that have a server run another request, or believe another verdict.
  ...[
    "X-HTTP-Method-Override",
    "X_HTTP_Method",
    "X-Original-URL",
    "X-Rewrite-URL",
    "X-Chio-Role",
  ].map((name) => [name, write({}, [name, "DELETE"]), wrote()]),
  ["a second copy of the token", get("/notes/1", bearer()), runs("read", { id: "1" })],
  [
    "a header that skips middleware elsewhere",
    get("/admin", ["x-middleware-subrequest", "middleware"]),
    NO_ROUTE,
  ],
  [
    "a login of the application's own",
    get("/notes/1", ["authorization", "Basic YTpi"]),
    runs("read", { id: "1" }, { headers: ["authorization"] }),
  ],

  // Arguments that a gateway and a server read in two ways.
  [
    "_method in the query",
    post("/notes/1?_method=DELETE", NOTE_TEXT),
    refused(400, "invalid_name"),
  ],
  ["_method in the body", write({ _method: "DELETE" }), refused(400, "invalid_name")],
  ...[
    ["application/x-www-form-urlencoded", "a=1&%5Fmethod=DELETE"],
    [MULTIPART, partNamed("_method")],
    [MULTIPART, partNamed("_method").replace(";", `; a="${"a".repeat(300)}";`)],
    [MULTIPART, partNamed("_method").replace(";", '; a="name=b";')],
  ].map(([type, body]) => [
    `_method in ${body.length} bytes of ${type}`,
    send("PUT", "/files/a.png", body, typed(type)),
    refused(400, "invalid_name"),
    "inBytes",
  ]),
  [
    "_method in the file that is uploaded",
    send("PUT", "/files/a.png", partNamed("file"), typed(MULTIPART)),
    runs("upload", { name: "a.png" }, { bytes: partNamed("file").length }),
  ],
  ["a body's argument in the query", post("/notes/1?dry_run=true", '{"amount":1}'), MISPLACED],
  ["the same with no body", send("POST", "/notes/1?dry_run=true&amount=1"), MISPLACED],
  [
    "a query's argument in the body",
    post("/deploy", '{"target":"staging","dry_run":true}'),
    MISPLACED,
  ],
  ["the same for a DELETE", send("DELETE", "/drafts", '{"owner":"me"}', JSON_TYPE), MISPLACED],
  ["a list with one bad item", get("/search?tag=a&tag=secret&tag=b"), OUT_OF_SCOPE],
  ["an array with one bad item", post("/bulk", "[1,11]"), OUT_OF_SCOPE],
  ["an object in place of the array", post("/bulk", '{"items":[1]}'), refused(400, "invalid_json")],
  ["a name twice in the query", get("/search?q=a&q=b"), refused(400, "duplicate_name")],
  ["a name in the path and the query", get("/notes/1?id=secret"), refused(400, "duplicate_name")],
  ["another id in the body", write({ id: "2" }), refused(400, "duplicate_name")],
  ["names that differ in case", get("/search?q=a&Q=b"), refused(400, "duplicate_name")],
  ["brackets", get("/search?q[]=a"), refused(400, "invalid_name")],
  [
    "more names than a parser reads",
    get(`/search?${queryOf(many(1001))}`),
    refused(413, "limit_exceeded"),
  ],
  [
    "a GET with a body",
    send("GET", "/search", "{}", JSON_TYPE),
    refused(400, "unexpected_body"),
    "inBytes",
  ],
  [
    "a form",
    send("POST", "/notes/1", "amount=99", typed("application/x-www-form-urlencoded")),
    BAD_TYPE,
  ],
  ["JSON sent as text", send("POST", "/notes/1", '{"amount":99}', typed("text/plain")), BAD_TYPE],
  ["JSON with no type", send("POST", "/notes/1", '{"amount":99}'), BAD_TYPE],
  ["two types", write({}, typed("text/plain")), BAD_TYPE, "inBytes"],
  [
    "a compressed body",
    post("/notes/1", gzipSync(NOTE_TEXT), ["content-encoding", "gzip"]),
    BAD_TYPE,
    "inBytes",
  ],
  [
    "a charset that is false",
    send("POST", "/notes/1", NOTE_TEXT, typed("application/json; charset=utf-16le")),
    wrote(),
    "inBytes",
  ],
  [
    "a key twice",
    post("/notes/1", NOTE_TEXT.replace("}", ',"amount":99}')),
    refused(400, "invalid_json"),
    "inBytes",
  ],
  [
    "a number past any double",
    post("/notes/1", NOTE_TEXT.replace('"hi"', "1e999")),
    refused(400, "invalid_json"),
  ],
  ["a list as the body", post("/notes/1", `[${NOTE_TEXT}]`), refused(400, "invalid_json")],
  [
    "text after the JSON",
    post("/notes/1", `${NOTE_TEXT}{}`),
    refused(400, "invalid_json"),
    "inBytes",
  ],
  [
    "__proto__",
    post("/notes/1", NOTE_TEXT.replace("}", ',"__proto__":{"admin":true}}')),
    OUT_OF_SCOPE,
  ],
  [
    "a body past the limit",
    write({ text: "a".repeat(BODY_LIMIT) }),
    refused(413, "limit_exceeded"),
  ],
  [
    "the same in chunks",
    post("/notes/1", [JSON.stringify({ text: "a".repeat(BODY_LIMIT) })]),
    refused(413, "limit_exceeded"),
  ],
];
