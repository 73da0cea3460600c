import { beforeAll, expect, test } from "vitest";
import { ADMIN_SECRET, useShell } from "../support/shell.ts";

const shell = useShell();
let tenant;
let action;
beforeAll(async () => {
  tenant = await shell.tenant();
  action = await tenant.submit("refund");
});

async function send(who, method, path, body) {
  const key = who === "admin" ? ADMIN_SECRET : tenant[who]?.key;
  const headers = { "x-capgate-tenant": tenant.name, authorization: `Bearer ${key}` };
  return fetch(shell.url + path, { method, headers, body });
}

async function answer(...request) {
  const response = await send(...request);
  const { error } = await response.json();
  return error ? `${response.status} ${error.message}` : response.status;
}

const NO_KEY = "401 expected Authorization: Bearer with a valid key";
const NO_ROUTE = "404 there is no such route";

test.each([
  ["nobody", "POST", "/v1/nothing", NO_KEY],
  ["nobody", "POST", "/", NO_KEY],
  ["bot", "POST", "/v1/admin/nothing", NO_ROUTE],
  ["bot", "POST", "/v1/admin/policy", NO_ROUTE],
  ["admin", "OPTIONS", "/v1/status", NO_ROUTE],
  ["bot", "PUT", "/v1/admin/policy", "403 this takes an admin key"],
  ["admin", "POST", "/v1/actions", "403 this takes an agent key"],
  ["admin", "DELETE", "/v1/admin/keys/none", "404 there is no such key"],
])("the key comes before the route, the role and the body: %s %s %s", async (...row) => {
  expect(await answer(...row.slice(0, 3), "{")).toBe(row[3]);
});

test.each([
  "/v1/status/",
  "//v1/status",
  "/V1/status",
  "/v1/st%61tus",
  "/v1%2Fstatus",
  "/v1/status%",
  "/v1/actions/",
  "/%61pprovals.css",
  "/approvals.css/",
  "/constructor",
])("a route has one spelling, which is not %s", async (path) => {
  expect(await answer("alice", "GET", path)).toBe(NO_ROUTE);
});

test("an id is not decoded", async () => {
  const escaped = `%${action.id.charCodeAt(0).toString(16)}${action.id.slice(1)}`;
  expect(await answer("alice", "GET", `/v1/actions/${action.id}`)).toBe(200);
  expect(await answer("alice", "GET", `/v1/actions/${escaped}`)).toBe(
    "404 there is no such action",
  );
});

test("HEAD is no route", async () => {
  expect((await send("bot", "HEAD", `/v1/actions/${action.id}`)).status).toBe(404);
  expect((await send("bot", "HEAD", "/v1/admin/keys")).status).toBe(404);
  expect((await send("nobody", "HEAD", "/")).status).toBe(401);
});

test("of a repeated query name, the last counts", async () => {
  expect(await answer("alice", "GET", "/v1/actions?status=x&status=denied")).toBe(200);
  expect(await answer("alice", "GET", "/v1/actions?status=denied&status=x")).toMatch(/^400/);
});

test("a body is read strictly, and only by a route that takes one", async () => {
  const twice = '{"reason":"a","reason":"b"}';
  expect(await answer("admin", "POST", "/v1/admin/stop", twice)).toMatch(/^400 .*duplicate/);
  expect(await answer("admin", "POST", "/v1/admin/resume", twice)).toBe(200);
});

test.each([
  ["nobody", "/v1/status", "Bearer"],
  ["bot", "/v1/nothing", null],
  ["bot", "/v1/admin/keys", null],
])("an error for %s at %s is JSON that nothing may cache", async (who, path, challenge) => {
  const { headers } = await send(who, "GET", path);
  expect(Object.fromEntries(headers)).toMatchObject({
    "content-type": "application/json",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
  });
  expect(headers.get("www-authenticate")).toBe(challenge);
});
