// Nobody's yes may rest on an argument that the API would not read.

import { createAuthority } from "capgate/authority";
import { createGate } from "capgate/worker";
import { expect, test, vi } from "vitest";
import { tokenFor, trustedIssuers } from "../middleware/support.ts";

/** Gives `ran`, or the refusal's code. */
async function post(grants, url, body, { route, authorize = () => true } = {}) {
  const token = await tokenFor(`servers: { s: [${grants}] }`);
  const gate = createGate({
    trustedIssuers,
    routes: [{ method: "POST", path: "/pay", server_id: "s", tool_name: "pay", ...route }],
    authorize,
    upstream: () => Response.json({ error: "ran" }),
    log: false,
  });
  const headers = { "x-chio-capability": token, "content-type": "application/json" };
  const init = { method: "POST", headers, body: JSON.stringify(body) };
  return (await (await gate.fetch(new Request(`http://gate.test${url}`, init))).json()).error;
}

const ANY = "{ tools: pay, arguments: any }";

test("a person is not asked about an argument that is out of its place", async () => {
  const ask = vi.fn(() => true);
  const authorize = createAuthority({ revocations: false, ask });
  const grants = `{ tools: pay, arguments: { amount: { max: 100 } } },
    { tools: pay, arguments: { amount: {} }, ask: true }`;
  expect(await post(grants, "/pay?amount=101", {}, { authorize })).toBe("misplaced_argument");
  expect(ask).not.toHaveBeenCalled();
  expect(await post(grants, "/pay", { amount: 101 }, { authorize })).toBe("ran");
});

test("an argument that no rule requires may come in either place, unless the route says where", async () => {
  const authorize = ({ call }) => JSON.stringify(call).includes("notify");
  expect(await post(ANY, "/pay?notify=no", { amount: 1 }, { authorize })).toBe("ran");
  const route = { query: ["notify"] };
  expect(await post(ANY, "/pay?notify=no", { amount: 1 }, { route })).toBe("ran");
  expect(await post(ANY, "/pay?amount=1", {}, { route })).toBe("misplaced_argument");
  expect(await post(ANY, "/pay", { notify: "no" }, { route })).toBe("misplaced_argument");
});

test("beside an array body, the other arguments belong in the query", async () => {
  const grants = "{ tools: pay, arguments: { items: { each: { max: 9 } }, mode: check } }";
  expect(await post(grants, "/pay?mode=check", [1], { route: { body: "items" } })).toBe("ran");
});

test("a list's name may have a dot", async () => {
  const route = { lists: ["by.tag"] };
  expect(await post(ANY, "/pay?by.tag=a&by.tag=b", {}, { route })).toBe("ran");
  expect(await post(ANY, "/pay?by.tag=a&by_tag=b", {}, { route })).toBe("duplicate_name");
});
