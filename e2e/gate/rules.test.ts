// Tokens from policies at a gate in front of an HTTP API.

import { delegate, generateKey, issue } from "capgate";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { GATE_HOSTS, recordingUpstream } from "../support/worker.ts";

const [issuer, agent, helper] = await Promise.all([generateKey(), generateKey(), generateKey()]);
const policyOf = (entries, more) => ({ servers: { notes: [entries].flat() }, ...more });
const tokenFor = (entries, more) =>
  issue({ key: issuer.privateKey, subject: agent.publicKey, policy: policyOf(entries, more) });
const childOf = (parent, entries) =>
  delegate({ parent, key: agent.privateKey, subject: helper.publicKey, policy: policyOf(entries) });
const note = (rules, more) => ({ tools: "note", arguments: rules, ...more });
const DELEGABLE = { delegable: true };

const routes = ["GET", "HEAD", "PUT"].map((method) => ({
  method,
  path: "/notes/:id",
  server_id: "notes",
  tool_name: "note",
}));

describe.each(GATE_HOSTS)("in %s", (host, start) => {
  const upstream = recordingUpstream();
  const authorize = vi.fn();
  let gate;
  let asking;
  beforeAll(async () => {
    const options = { trustedIssuers: [issuer.publicKey], routes, upstream, authorize };
    [gate, asking] = await Promise.all([
      start(options),
      start({ ...options, enforces: ["approval"] }),
    ]);
  });
  afterAll(() => Promise.all([gate.stop(), asking.stop()]));
  beforeEach(() => {
    upstream.reset();
    authorize.mockReset().mockReturnValue(true);
  });

  async function send(token, line, body, to = gate) {
    const [method, path] = line.split(" ");
    const headers = { "x-chio-capability": token, "content-type": "application/json" };
    const response = await to.fetch(path, { method, headers, body });
    return { status: response.status, ...JSON.parse((await response.text()) || "{}") };
  }
  const statusOf = async (...request) => (await send(...request)).status;
  const logged = (members) =>
    expect
      .poll(() => gate.log().trim().split("\n").map(JSON.parse))
      .toContainEqual(expect.objectContaining(members));

  test.each([
    [{ id: 5 }, "GET /notes/5", 200],
    [{ id: 5 }, "HEAD /notes/5", 200],
    [{ id: 5 }, "PUT /notes/5", 200],
    [{ id: "5" }, "GET /notes/5", 200],
    ...["6", "05", "5.0", "+5", "5%20"].map((id) => [{ id: 5 }, `GET /notes/${id}`, 403]),
    [{ id: [4, 5], q: { max_length: 9 } }, "GET /notes/5?q=2024", 200],
    [{ id: { any_of: [{ is: 5 }, { like: "a*" }] } }, "GET /notes/5", 200],
    [{ id: {}, force: false }, "GET /notes/a?force=false", 200],
    [{ id: {}, force: false }, "GET /notes/a?force=False", 403],
    [{ id: {}, force: false }, "GET /notes/a", 403],
    [{ id: {}, limit: { max: 10 } }, "GET /notes/a?limit=10", 200],
    ...["11", "1e1", "-1", ""].map((n) => [
      { id: {}, limit: { max: 10 } },
      `GET /notes/a?limit=${n}`,
      403,
    ]),
    [{ id: {} }, "HEAD /notes/a?other=1", 403],
    [{ id: {}, tag: { each: ["a", "b"] } }, "GET /notes/a?tag=a&tag=b", 400],
    [{ id: {} }, "GET /notes/a?id=a", 400],
  ])("under %j, %s gets %i", async (rules, line, status) => {
    expect(await statusOf(await tokenFor(note(rules)), line)).toBe(status);
    expect(upstream.seen).toHaveLength(status === 200 ? 1 : 0);
  });

  test("a URL's number is text to the authority, and to a parent's constraint", async () => {
    const root = await tokenFor(note("any"), DELEGABLE);
    expect(await statusOf(await childOf(root, note({ id: 5 })), "GET /notes/5")).toBe(200);
    expect(authorize.mock.calls[0][0].call.arguments).toEqual({ id: "5" });

    const constraints = [{ type: "max_length", value: 2 }];
    const short = await tokenFor(note("any", { constraints }), DELEGABLE);
    expect(await statusOf(await childOf(short, note({ id: 555 })), "GET /notes/555")).toBe(403);
  });

  test("a child cannot list a number to get its exponent past a parent's range", async () => {
    const root = await tokenFor(note({ id: { max: 5 } }), DELEGABLE);
    const child = await childOf(root, note({ id: [0.5, 9e-7] }));
    expect(await statusOf(child, "GET /notes/0.5")).toBe(200);
    expect(await statusOf(child, "GET /notes/9e-7")).toBe(403);
  });

  test("a number that a rule lists runs without asking, though a wider grant asks", async () => {
    const token = await tokenFor([note({ id: 5 }), note({ id: {} }, { ask: true })]);
    expect([await statusOf(token, "GET /notes/5"), await statusOf(token, "GET /notes/6")]).toEqual([
      200, 409,
    ]);
  });

  test.each([
    ["1", "1", 200],
    ["1", '"1"', 200],
    ["2", "2", 403],
    ...["2", '"01"', "1.0", "1e0", "[1]", "null", "true"].map((json) => ["1", json, 400]),
    ["0", "-0", 400],
    ["9007199254740993", "9007199254740993", 400],
  ])("PUT /notes/%s with the id %s in its body gets %i", async (id, json, status) => {
    const body = `{"id":${json},"text":"a"}`;
    for (const rule of [1, "1", { max: 1 }]) {
      const token = await tokenFor(note({ id: rule, text: {} }));
      expect(await statusOf(token, `PUT /notes/${id}`, body)).toBe(status);
    }
    expect(upstream.seen.map((seen) => seen.body)).toEqual(
      status === 200 ? [body, body, body] : [],
    );
  });

  test("a deny names the argument and what would pass, and not the value", async () => {
    const token = await tokenFor(note({ id: {}, file: { under: "/notes" } }));
    const answer = await send(token, "PUT /notes/1", '{"file":"/etc/passwd"}');
    expect(answer.message).toMatch(/: file must be under \/notes$/);
    expect(JSON.stringify(answer)).not.toContain("passwd");
  });

  describe("names that differ only in case", () => {
    const body = '{"doc":{"rows":[{"id":1,"ID":2}]},"mode":"a"}';
    const free = note({ id: {}, doc: {}, mode: {} });
    // A service binding is sent the whole call, so it has read every argument.
    const unread = host === "Node" ? 200 : 400;

    test("pass under {}, while the authority does not read that argument", async () => {
      const root = await tokenFor(free, DELEGABLE);
      authorize.mockImplementation(({ call }) => call.arguments.mode === "a");
      for (const token of [await tokenFor(free), await childOf(root, note("any"))])
        expect(await statusOf(token, "PUT /notes/1", body)).toBe(unread);

      upstream.reset();
      authorize.mockImplementation(({ call }) => call.arguments.doc.rows[0].id === 1);
      const answer = await send(await tokenFor(free), "PUT /notes/1", body);
      expect([answer.error, upstream.seen]).toEqual(["duplicate_name", []]);
    });

    test("are refused unless the issuer wrote {}, and no token looks inside", async () => {
      const looking = note({ id: {}, doc: { members: { "*": {} } }, mode: {} });
      const tokens = await Promise.all([
        tokenFor(note("any")),
        tokenFor(looking),
        childOf(await tokenFor(note("any"), DELEGABLE), free),
        childOf(await tokenFor(looking, DELEGABLE), free),
        childOf(await tokenFor(free, DELEGABLE), looking),
      ]);
      for (const token of tokens) expect(await statusOf(token, "PUT /notes/1", body)).toBe(400);
      const anyName = await tokenFor(note({ "*": {} }));
      expect(await statusOf(anyName, "PUT /notes/1", '{"doc":1,"DOC":2}')).toBe(400);
      expect(authorize).not.toHaveBeenCalled();
    });
  });

  test("a call that asks runs only where the authority enforces approval", async () => {
    const asks = note({ id: {} }, { ask: true });
    const child = await childOf(await tokenFor(asks, DELEGABLE), note("any"));
    for (const token of [await tokenFor(asks), child]) {
      const { status, message } = await send(token, "GET /notes/1");
      expect(status).toBe(409);
      expect(message).toMatch(/needs a person's approval.* mediator.* enforces/);
      expect(message).not.toContain("limit");
    }
    expect([authorize.mock.calls, upstream.seen]).toEqual([[], []]);
    await logged({ outcome: "approval_unenforced", message: expect.stringContaining("enforces") });

    expect(await statusOf(child, "GET /notes/1", undefined, asking)).toBe(200);
    authorize.mockReturnValue(false);
    expect(await statusOf(child, "GET /notes/1", undefined, asking)).toBe(403);
  });

  test("a child runs under its root's name, and the parent inside it runs nothing", async () => {
    const child = await childOf(await tokenFor(note("any"), DELEGABLE), note({ id: "a" }));
    const { id, parent } = JSON.parse(child);
    expect(await statusOf(JSON.stringify(parent), "GET /notes/b")).toBe(409);
    expect(await statusOf(child, "GET /notes/b")).toBe(403);
    expect(await statusOf(child, "GET /notes/a")).toBe(200);

    const [{ headers }, ...others] = upstream.seen;
    const { subject_hex, chain } = JSON.parse(headers["x-capgate-verdict"]);
    expect([subject_hex, others]).toEqual([agent.publicKey, []]);
    expect(chain.map((entry) => entry.subject_hex)).toEqual([agent.publicKey, helper.publicKey]);
    await logged({ outcome: "authorized", capability_id: parent.id, leaf_id: id });
  });
});
