// What holds in every framework.

import { createKernel } from "capgate";
import { createAuthority, memoryStore } from "capgate/authority";
import { createKernel as createWebKernel } from "capgate/browser";
import { createGate } from "capgate/worker";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { pemOf } from "../authority/support.ts";
import { agent, issuer, NOW, stranger } from "../support/tokens.ts";
import { FRAMEWORKS, INSIDE, OUTSIDE, optionsWith, PATH, tokenFor, UNDER } from "./support.ts";

const ready = (options) =>
  createAuthority({ revocations: false, store: memoryStore(), ...options });

/** The MCP gate's result, before a server that has the tool `read`. */
async function atGate(method, params) {
  const tools = [{ name: "read", description: "A tool.", inputSchema: z.toJSONSchema(PATH) }];
  const gate = createGate({
    trustedIssuers: [issuer.hex],
    mcp: { path: "/mcp", server_id: "s" },
    authorize: () => true,
    upstream: { fetch: () => Response.json({ jsonrpc: "2.0", id: 1, result: { tools } }) },
    log: false,
  });
  const headers = { "content-type": "application/json", "x-chio-capability": tokenFor() };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const request = new Request("http://localhost/mcp", { method: "POST", headers, body });
  return (await (await gate.fetch(request)).json()).result;
}

describe.each(Object.entries(FRAMEWORKS))("%s", (_, start) => {
  async function guarded(given, { schema = PATH, person = vi.fn(() => true) } = {}) {
    const ran = [];
    const run = async (input) => `ran ${ran.push(input)}`;
    const tools = ["read", "write"].map((name) => ({ name, schema, run }));
    const { call, list } = await start(tools, optionsWith(given), person);
    return { read: (args = INSIDE) => call("read", args), list, ran, person };
  }

  test("a covered call runs, and the model is told of another as the gate tells it", async () => {
    const log = vi.fn();
    const { read, ran, person } = await guarded({ log });
    expect(await read()).toBe("ran 1");
    const { content } = await atGate("tools/call", { name: "read", arguments: OUTSIDE });
    expect(await read(OUTSIDE)).toBe(content[0].text);
    expect(ran).toEqual([INSIDE]);
    expect(person).not.toHaveBeenCalled();
    expect(log.mock.calls.map(([{ outcome }]) => outcome)).toEqual(["authorized", "denied"]);
  });

  test("it offers what the gate would list", async () => {
    const { tools } = await atGate("tools/list");
    const [{ name, description }, ...others] = await (await guarded()).list();
    expect([name, description, others]).toEqual(["read", tools[0].description, []]);
    expect(description).toContain("/workspace");
  });

  test.each([
    [() => false, "did not approve"],
    [() => ({ code: "a", message: "b" }), "did not approve"],
    [() => Promise.reject(new Error("secret")), "failed to answer"],
    [() => new Promise(() => undefined), "did not answer in time"],
  ])("nothing runs without the authority's yes: %s", async (authorize, why) => {
    const { read, ran } = await guarded({ authorize, authorizeTimeoutMs: 20 });
    expect(await read()).toContain(why);
    expect(ran).toEqual([]);
  });

  test("what is checked is what the tool gets, after defaults and transforms", async () => {
    const path = z
      .string()
      .default("a")
      .transform((name) => `/workspace/${name}`);
    const { read, ran } = await guarded({}, { schema: z.object({ path }) });
    expect(await read({})).toBe("ran 1");
    expect(await read({ path: "../etc" })).toMatch(/^Not run/);
    expect(ran).toEqual([INSIDE]);
  });

  test("a tool gets its Date, URL and bigint, and the rules read them", async () => {
    const schema = z.object({
      at: z.string().transform((text) => new Date(text)),
      url: z.string().transform((text) => new URL(text)),
      count: z.string().transform(BigInt),
      none: z.string().transform(() => undefined),
    });
    const rules = { at: { like: "2030-*" }, url: { url: "https://a.example/" }, count: { max: 5 } };
    const { read, ran } = await guarded({ token: tokenFor({ arguments: rules }) }, { schema });
    const args = { at: "2030-01-02", url: "https://a.example/b", count: "5", none: "" };
    expect(await read(args)).toBe("ran 1");
    for (const wrong of [{ at: "2031-01-02" }, { url: "https://b.example/" }, { count: "6" }])
      expect(await read({ ...args, ...wrong })).toMatch(/^Not run/);
    expect(ran).toEqual([{ at: new Date(args.at), url: new URL(args.url), count: 5n }]);
  });

  test("a transform that never gives the same twice gives the tool what the authority saw", async () => {
    const schema = z.object({ path: z.string().transform((path) => path + Math.random()) });
    const authorize = vi.fn(() => true);
    const { read, ran } = await guarded({ authorize }, { schema });
    await read();
    expect(ran).toEqual([authorize.mock.calls[0][0].call.arguments]);
  });

  test("arguments that change while the authority thinks do not run", async () => {
    const path = new URL("https://a.example/");
    const schema = z.object({ path: z.string().transform(() => path) });
    const token = tokenFor({ arguments: { path: { url: "https://a.example/" } } });
    const authorize = () => Object.assign(path, { host: "b.example" }) === path;
    const { read, ran } = await guarded({ token, authorize }, { schema });
    expect(await read()).toContain("arguments changed");
    expect(ran).toEqual([]);
  });

  test("a limit stops the call unless something enforces it", async () => {
    const token = tokenFor({ max_invocations: 1 });
    expect(await (await guarded({ token })).read()).toContain("nothing here enforces");
    expect(await (await guarded({ token, enforces: ["max_invocations"] })).read()).toBe("ran 1");
  });

  test("a person's yes runs the call, and only that run is counted", async () => {
    const token = tokenFor({ ask: true, max_invocations: 1 });
    const { read, ran, person } = await guarded({ token, authorize: ready() });
    expect(await read(OUTSIDE)).toMatch(/^Not run/);
    expect(person).not.toHaveBeenCalled();
    person.mockReturnValueOnce(false);
    expect(await read()).not.toMatch(/^ran/);
    expect(await read()).toBe("ran 1");
    expect(await read()).toContain("max_invocations have been used");
    expect([ran, person.mock.calls.length]).toEqual([[INSIDE], 3]);
  });

  test("a call with a bigint can be approved", async () => {
    const schema = PATH.extend({ count: z.string().transform(BigInt) });
    const token = tokenFor({ ask: true, arguments: undefined });
    const { read } = await guarded({ token }, { schema });
    expect(await read({ ...INSIDE, count: "5" })).toBe("ran 1");
  });

  test("a token that is revoked while the person thinks runs nothing", async () => {
    const person = vi.fn(() => true);
    const authorize = ready({ revocations: () => person.mock.calls.length > 0 });
    const { read, ran } = await guarded({ token: tokenFor({ ask: true }), authorize }, { person });
    expect(await read()).toMatch(/^Not run.*revoked/);
    expect([ran, person.mock.calls.length]).toEqual([[], 1]);
  });

  test("nor does one that expires meanwhile", async () => {
    let now = NOW;
    const kernel = createKernel({ trustedIssuers: [issuer.hex], clock: () => now });
    const person = () => {
      now += 100;
      return true;
    };
    const token = tokenFor({ ask: true }, { expires_at: NOW + 50 });
    // The server of a new request would refuse an expired token as it was made.
    const { read } = await guarded({ kernel, token: () => token }, { person });
    expect(await read()).toMatch(/^Not run: capability has expired/);
  });

  test("a no stands, though the renewed token would not have asked", async () => {
    const person = vi.fn(() => false);
    const token = () => tokenFor(person.mock.calls.length === 0 && { ask: true });
    const { read, ran } = await guarded({ token }, { person });
    await read();
    expect([ran, person.mock.calls.length]).toEqual([[], 1]);
  });

  test("an authority that asks for itself is the only one to ask", async () => {
    const ask = vi.fn(() => true);
    const token = tokenFor({ ask: true });
    const { read, person } = await guarded({ token, authorize: ready({ ask }) });
    expect(await read()).toBe("ran 1");
    expect([ask.mock.calls.length, person.mock.calls.length]).toEqual([1, 0]);
  });

  test.each([{ dpop_required: true }, { operations: ["invoke", "delegate"] }])(
    "a token with %j needs its subject's key",
    async (fields) => {
      const readWith = async (key) =>
        (await guarded({ token: tokenFor(fields), authorize: ready(), key })).read();
      expect(await readWith(pemOf(agent))).toBe("ran 1");
      expect(await readWith(pemOf(stranger))).toMatch(/^Not run.*proof/);
      expect(await readWith(undefined)).toMatch(/^Not run.*proof/);
    },
  );

  test("a function gives each call its token", async () => {
    let token = tokenFor();
    const { read } = await guarded({ token: async () => token });
    expect(await read()).toBe("ran 1");
    token = tokenFor({ arguments: { path: { under: "/etc" } } });
    expect(await read(OUTSIDE)).toBe("ran 2");
    token = undefined;
    expect(await read()).toMatch(/^Not run: invalid capability token/);
  });

  test("what that function throws reaches no model and no client", async () => {
    const log = vi.fn();
    const { read, ran } = await guarded({ token: () => Promise.reject(new Error("secret")), log });
    const told = await read().catch(({ message }) => message);
    expect(told).toContain("the function given as token threw");
    expect(told).not.toContain("secret");
    expect([ran, log.mock.calls[0][0].code]).toEqual([[], "token_failed"]);
  });

  test.each([createKernel, createWebKernel])(
    "an expired or untrusted token is refused at once, by a kernel of any entry",
    async (create) => {
      const kernel = create({ trustedIssuers: [issuer.hex] });
      const token = tokenFor({ arguments: UNDER }, { issued_at: NOW - 9, expires_at: NOW - 1 });
      await expect(guarded({ kernel, token })).rejects.toMatchObject({ code: "expired" });
      expect(await (await guarded({ kernel })).read()).toBe("ran 1");
      const other = create({ trustedIssuers: [stranger.hex] });
      await expect(guarded({ kernel: other })).rejects.toThrow(/issuer is not a trusted/);
    },
  );
});
