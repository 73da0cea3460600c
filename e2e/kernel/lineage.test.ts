// What a parent and its child may do at a gate, and what the verdict says of them.

import { createKernel, replay } from "capgate";
import { createGate } from "capgate/worker";
import { describe, expect, test } from "vitest";
import {
  agent,
  call,
  canonical,
  chainOf,
  constraint,
  delegable,
  delegate,
  grant,
  hashOf,
  issuer,
  link,
  mint,
  mintChild,
  mintParent,
  NOW,
  stranger,
} from "../support/tokens.ts";

const kernelWith = (options) => createKernel({ trustedIssuers: [issuer.hex], ...options });
const withoutParent = (parent) => ({
  trustRoots: { [issuer.hex]: hashOf(parent.scope) },
  parentBudgets: [{ parent_token_id: "parent", parent_share_bps: 10_000 }],
});
const under = (prefix) => [constraint("path_prefix", prefix)];
const usd = (units) => ({ units, currency: "USD" });

describe("the verdict's chain", () => {
  const limits = { max_invocations: 9, max_total_cost: usd(500), dpop_required: true };
  const parent = mintParent({
    scope: { grants: [grant(), delegable(under("/a")), delegable(under("/b"), limits)] },
  });
  const child = mintChild(parent, {
    scope: { grants: [grant(under("/b"), { ...limits, max_invocations: 2 })] },
    expires_at: NOW + 60,
  });
  const own = { capability_id: "child", subject_hex: delegate.hex, expires_at: NOW + 60 };
  const above = { capability_id: "parent", subject_hex: agent.hex, expires_at: parent.expires_at };

  test("has each token's best grant, root first, and in a parent one with delegate", async () => {
    expect((await kernelWith().check(child, call({ path: "/b/x" }, { parent }))).chain).toEqual([
      { ...above, grant: { index: 2, ...limits } },
      { ...own, grant: { index: 0, ...limits, max_invocations: 2 } },
    ]);
  });

  test("finds a parent's only delegable grant", async () => {
    const plain = mintParent({ scope: { grants: [grant(), delegable()] } });
    const { chain } = await kernelWith().check(mintChild(plain), call({}, { parent: plain }));
    expect(chain[0].grant).toEqual({ index: 1 });
  });

  test("has null for what only the parent would show", async () => {
    const verdict = await kernelWith(withoutParent(parent)).check(child, call({ path: "/b/x" }));
    expect(verdict.chain[0]).toEqual({ ...above, expires_at: null, grant: null });
  });

  test("names every link, and takes nothing from a root that is not the first link's", async () => {
    const links = chainOf(2).map(({ delegator }) => delegator);
    const token = mint({ delegation_chain: chainOf(2) });
    const { parentBudgets } = withoutParent(parent);
    const { chain } = await kernelWith({ parentBudgets }).check(token, call({}, { root: parent }));
    expect(chain.map(({ subject_hex }) => subject_hex)).toEqual([...links, agent.hex]);
    expect(chain.map(({ expires_at }) => expires_at)).toEqual([null, null, token.expires_at]);
  });

  test("takes a presented root's dates and grant only if the first link names its scope", async () => {
    const root = mintParent({ id: "root", scope: { grants: [grant(), delegable()] } });
    const { parentBudgets } = withoutParent(parent);
    const firstOf = async (scope_hash) => {
      const first = link(agent, stranger, { capability_id: "root", scope_hash });
      const token = mint({ delegation_chain: [first, link(stranger, agent)] });
      return (await kernelWith({ parentBudgets }).check(token, call({}, { root }))).chain[0];
    };
    for (const hash of [hashOf(root.scope), undefined])
      expect(await firstOf(hash)).toMatchObject({
        expires_at: root.expires_at,
        grant: { index: 1 },
      });
    expect(await firstOf(hashOf({}))).toMatchObject({ expires_at: null, grant: null });
  });

  test("has no grant on a deny, and nothing for a token that did not verify", async () => {
    expect((await kernelWith().check(child, call({ path: "/c" }, { parent }))).chain).toEqual([
      { ...above, grant: null },
      { ...own, grant: null },
    ]);
    expect((await kernelWith().check(mint({}, stranger), call())).chain).toEqual([]);
    expect((await kernelWith().check(mint({ expires_at: NOW - 1 }), call())).chain).toEqual([]);
  });

  test("is JSON that never raises a 64-bit limit, and is the caller's own copy", async () => {
    const most = 2n ** 64n - 1n;
    const scope = { grants: [grant([], { max_cost_per_invocation: usd(most) })] };
    const [kernel, token] = [kernelWith(), canonical(mint({ scope, expires_at: most }))];
    (await kernel.check(token, call())).chain[0].grant.max_cost_per_invocation.units = 1;
    expect(JSON.parse(JSON.stringify(await kernel.check(token, call()))).chain).toMatchObject([
      {
        expires_at: Number.MAX_SAFE_INTEGER,
        grant: { max_cost_per_invocation: usd(Number.MAX_SAFE_INTEGER) },
      },
    ]);
  });
});

describe("at a gate", () => {
  const parent = mintParent();
  const child = mintChild(parent);
  const send = (options, token, headers) =>
    createGate({
      trustedIssuers: [issuer.hex],
      authorize: () => true,
      upstream: () => new Response("ran"),
      log: false,
      ...options,
    }).fetch(
      new Request("http://gate.test/chio/tools/s/t", {
        headers: { "x-chio-capability": canonical(token), ...headers },
      }),
    );
  const withParent = { "x-chio-parent-capability": canonical(parent) };

  test("a parent runs nothing unless the authority checks possession", async () => {
    const response = await send({}, parent, { "x-chio-agent": agent.hex });
    expect(response.status).toBe(409);
    expect(await response.json()).toMatchObject({
      message: expect.stringContaining("can delegate"),
      unenforced: ["revocation", "possession", "possession_required"],
    });
    expect((await send({ enforces: ["max_invocations"] }, parent)).status).toBe(409);
    expect((await send({ enforces: ["possession_required"] }, parent)).status).toBe(200);
    expect((await send({}, child, withParent)).status).toBe(200);
  });

  test.each([
    { grants: [grant(), delegable([], { tool_name: "other" })] },
    { grants: [grant()], resource_grants: [{ uri_pattern: "*", operations: ["delegate"] }] },
    { grants: [grant()], prompt_grants: [{ prompt_name: "*", operations: ["delegate"] }] },
  ])("delegate on any grant counts: %j", async (scope) => {
    expect((await send({}, mint({ scope }))).status).toBe(409);
  });

  test("revoking a token stops its child, whether or not the parent is presented", async () => {
    const authorize = ({ verdict }) =>
      !verdict.chain.some((each) => each.capability_id === "parent");
    expect((await send({ authorize }, mint())).status).toBe(200);
    for (const response of [
      await send({ authorize }, child, withParent),
      await send({ authorize, ...withoutParent(parent) }, child),
    ])
      expect((await response.json()).message).toContain("the authority did not approve");
  });
});

describe("a parent's refusal", () => {
  const dual = constraint("require_dual_approval", true);
  const parent = mintParent({
    scope: { grants: [delegable([dual]), delegable([], { tool_name: "*" })] },
  });

  test("holds for its child when only the proof shows the parent's scope", async () => {
    const kernel = kernelWith(withoutParent(parent));
    const child = mintChild(parent, {
      scope: { grants: [grant(), grant([], { tool_name: "u" })] },
    });
    expect((await kernel.check(child, call())).code).toBe("constraint_unsupported");
    expect((await kernel.check(child, call({}, { tool_name: "u" }))).code).toBe("capability_only");
  });
});

test("a diagnostic without a chain, as 0.1.0 wrote them, replays as identical", async () => {
  const diagnostic = await kernelWith().explain(mintParent(), call(), { includeInputs: true });
  const { chain, ...verdict } = { ...diagnostic.verdict, unenforced: ["revocation", "possession"] };
  expect((await replay({ ...diagnostic, verdict })).differences).toEqual([]);
  expect((await replay({ ...diagnostic, verdict: { ...verdict, chain } })).identical).toBe(false);
});
