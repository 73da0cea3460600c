import assert from "node:assert/strict";
import { ORIGIN, openGate, REQUEST_WORDS } from "../gate.ts";

const routes = [
  ["GET", "/files/secret", "closed"],
  ["GET", "/files/:path", "read"],
  ["POST", "/notes/:id/lines/:line", "open"],
  ["POST", "/notes/:id", "open"],
  ["PUT", "/upload/:name", "open", true],
].map(([method, path, tool_name, opaque]) => ({
  method,
  path,
  server_id: "s",
  tool_name,
  opaque,
  slashes: tool_name === "read",
}));
const send = openGate({ routes });

const json = "\ncontent-type: application/json\n\n";
export const words = [...REQUEST_WORDS, "secret", "closed", "/chio/tools/s/", '"parent":{},'];
export const seeds = [
  "GET /files/%2Fworkspace%2Fa?depth=1&q=a+b",
  "GET /files/secret",
  `POST /notes/7/lines/2?draft=1${json}{"text":"a","tags":[{"k":1.0}]}`,
  `POST /chio/tools/s/read${json}{"path":"/workspace/a"}`,
  "DELETE /chio/tools/s/open\nx-capgate-diagnostic: 1",
  "PUT /upload/a.png\ncontent-type: image/png\n\nbytes",
  `POST /v1/evaluate${json}{"request":{"server_id":"s","tool_name":"open","arguments":{}}}`,
];

export async function fuzz(data) {
  const { call, forwarded } = await send(data);
  if (forwarded === undefined) return;
  const { tool_name, arguments: checked } = call;
  assert.deepEqual(await readAsServer(forwarded), { tool_name, arguments: checked });
}

/** The call that a server finds with the platform's own readers. */
async function readAsServer(request) {
  const { origin, pathname, searchParams } = new URL(request.url);
  assert.equal(origin, ORIGIN);
  const isJson = /^application\/([\w.-]+\+)?json$/.test(request.headers.get("content-type"));
  const body = isJson ? await request.json() : {};
  const tool = /^\/chio\/tools\/s\/([^/]+)$/.exec(pathname)?.[1];
  if (tool !== undefined) {
    assert.equal(searchParams.size, 0);
    return { tool_name: decodeURIComponent(tool), arguments: body };
  }
  for (const { method, path, tool_name, opaque } of routes) {
    const found = new RegExp(`^${path.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`, "i").exec(pathname);
    if (method !== request.method || found === null) continue;
    assert.ok(isJson || opaque || request.body === null);
    const members = [
      ...Object.entries(found.groups ?? {}).map(([name, text]) => [name, decodeURIComponent(text)]),
      ...searchParams,
      ...Object.entries(body),
    ];
    assert.equal(new Set(members.map(([name]) => name.toLowerCase())).size, members.length);
    return { tool_name, arguments: Object.fromEntries(members) };
  }
  assert.fail("what was sent on fits no route");
}
