import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { CORPUS } from "../../e2e/support/corpus.ts";
import { forAll } from "../../e2e/support/random.ts";
import {
  agent,
  call,
  canonical,
  constraint,
  ecdsaKeyNamed,
  grant,
  hashOf,
  issuer,
  mint,
  mintChild,
  mintGrants,
  mintOwn,
  mintParent,
  NOW,
  stranger,
} from "../../e2e/support/tokens.ts";
import { nodeBackend } from "../crypto/node.ts";
import { webBackend } from "../crypto/web.ts";
import { createKernelOn } from "./kernel.ts";

const kernelWith = (options, backend = nodeBackend) =>
  createKernelOn(backend, { trustedIssuers: [issuer.hex], clock: () => NOW, ...options });
const token = mint();
const parent = mintParent();

test("the wire verdict has Chio's members in Chio's order, then ours", async () => {
  const known = `"subject_hex":"${agent.hex}","issuer_hex":"${issuer.hex}","capability_id":"token","evaluated_at":${NOW}`;
  expect(JSON.stringify(await kernelWith().check(token, call()))).toBe(
    `{"verdict":"pending_approval","capability_verdict":"allow","reason":"capability-only browser evaluation requires a mediated prevent receipt before execution","authorized":false,"authorization_basis":"capability_only","guards_evaluated":false,"matched_grant_index":0,${known},"code":"capability_only","unenforced":["revocation","possession"],"chain":[{"capability_id":"token","subject_hex":"${agent.hex}","expires_at":${token.expires_at},"grant":{"index":0}}]}`,
  );
  expect(JSON.stringify(await kernelWith().check(mint({}, stranger), call()))).toBe(
    '{"verdict":"deny","capability_verdict":"deny","reason":"capability issuer is not a trusted CA","authorized":false,"authorization_basis":"denied","guards_evaluated":false,"matched_grant_index":null,"subject_hex":null,"issuer_hex":null,"capability_id":null,"evaluated_at":null,"code":"untrusted_issuer","unenforced":[],"chain":[]}',
  );
  expect(JSON.stringify(await kernelWith().check(token, call({}, { tool_name: "u" })))).toContain(
    known,
  );
});

test("`unenforced` lists what the matched grant sets, and no other's", async () => {
  const money = { units: 1, currency: "USD" };
  const limits = {
    max_invocations: 1,
    max_cost_per_invocation: money,
    max_total_cost: money,
    dpop_required: true,
  };
  const scope = {
    grants: [grant([], { tool_name: "free", dpop_required: false }), grant([], limits)],
  };
  const unenforced = async (...args) => (await kernelWith().check(...args)).unenforced.slice(2);
  expect(await unenforced(mint({ scope }), call())).toEqual(Object.keys(limits));
  expect(await unenforced(mint({ scope }), call({}, { tool_name: "free" }))).toEqual([]);
  expect(await unenforced(mintChild(parent), call({}, { parent }))).toEqual(["sibling_shares"]);
});

test("a parent's own share bounds its child's", async () => {
  const half = mintParent({
    budget_share_bps: 5000,
    attenuation_proof: mintChild(parent, { scope: parent.scope }).attenuation_proof,
  });
  const kernel = kernelWith({ trustRoots: { [issuer.hex.toUpperCase()]: hashOf(parent.scope) } });
  const codeFor = async (budget_share_bps) =>
    (await kernel.check(mintChild(half, { budget_share_bps }), call({}, { parent: half }))).code;
  expect([await codeFor(5000), await codeFor(5001)]).toEqual([
    "capability_only",
    "budget_split_rejected",
  ]);
});

test.each([
  [undefined, "expected an object"],
  [{ server_id: "s", tool_name: "t", args: {} }, "arguments is missing"],
  [call({}, { agentId: stranger.hex }), "spelt agent_id"],
  [call({}, { agent_id: null }), "agent_id must be a string"],
  [call({ at: new Date(0) }), "is not JSON at /at"],
])("a bad call is denied with its cause (%#)", async (bad, cause) => {
  expect(await kernelWith().check(token, bad)).toMatchObject({
    code: "malformed_call",
    reason: expect.stringContaining(cause),
  });
});

test("an approval extension is denied, and trust or time in a call changes nothing", async () => {
  expect((await kernelWith().check(token, call({}, { approval_token: {} }))).code).toBe(
    "feature_unsupported",
  );
  const selfGranted = call({}, { trustedIssuers: [stranger.hex], clock: () => 0, guards: [] });
  expect((await kernelWith().check(mint({}, stranger), selfGranted)).code).toBe("untrusted_issuer");
});

test.each([
  [{ trustedIssuers: undefined }, "missing public keys at /trustedIssuers"],
  [{ cryptofloor: "pq_required" }, 'unknown field "cryptofloor"'],
  [{ cryptoFloor: "strong" }, "expected one of allow_classical"],
  [{ clock: 5 }, "expected function at /clock"],
  [{ guards: [] }, 'unknown field "guards"'],
  [{ trustRoots: { [issuer.hex]: "abc" } }, "expected 64 hex digits"],
  [{ peer: { features: { Bad: true } } }, "malformed capability negotiation feature: Bad"],
  [{ opaqueArguments: { write_file: ["content"] } }, '"server/tool"'],
  [{ opaqueArguments: { "s/t": "content" } }, "expected array"],
  [{ limits: { nesting: 128 } }, "at /limits/nesting"],
  [
    {
      parentBudgets: [
        {
          parent_token_id: "p",
          parent_share_bps: 1,
          admitted_children: [{ child_token_id: "c", share_bps: 2 }],
        },
      ],
    },
    "admitted child budget snapshot",
  ],
])("a bad option throws at once (%#)", (options, cause) => {
  expect(() => kernelWith(options)).toThrow(
    expect.objectContaining({ name: "TypeError", message: expect.stringContaining(cause) }),
  );
});

test("limits can be lowered", async () => {
  const codeUnder = async (limits, args) =>
    (await kernelWith({ limits }).check(mintChild(parent), call(args, { parent }))).code;
  for (const limits of [{ tokenBytes: 100 }, { links: 0 }, { argumentBytes: 1 }, { nesting: 2 }])
    expect(await codeUnder(limits)).toBe("limit_exceeded");
});

describe.each([
  ["node:crypto", nodeBackend, "verify"],
  ["WebCrypto", webBackend, "verifyAsync"],
])("on %s", (_, real, method) => {
  function watched(options) {
    const backend = {
      ...real,
      verify: vi.fn(real.verify),
      ...(real.verifyAsync && { verifyAsync: vi.fn(real.verifyAsync) }),
    };
    return { kernel: kernelWith(options, backend), verify: backend[method], backend };
  }

  test("each signature is verified once, and none for an untrusted issuer", async () => {
    const { kernel, verify, backend } = watched();
    await kernel.check(mint({}, stranger), call());
    expect(verify).toHaveBeenCalledTimes(0);
    for (let round = 0; round < 3; round++) {
      expect((await kernel.check(canonical(mintChild(parent)), call({}, { parent }))).code).toBe(
        "capability_only",
      );
    }
    expect(verify).toHaveBeenCalledTimes(3);
    if (verify !== backend.verify) expect(backend.verify).toHaveBeenCalledTimes(0);
  });

  test("a token's rules count against the cache, since they are far larger than their text", async () => {
    const { kernel, verify } = watched({ limits: { cacheBytes: 100_000 } });
    const verifications = async (rule) => {
      const ruled = mintOwn([grant([], { arguments: { a: rule } })]);
      verify.mockClear();
      for (const _ of [1, 2]) await kernel.check(ruled, call());
      return verify.mock.calls.length;
    };
    expect(await verifications({ is: Array(100).fill(1) })).toBe(1);
    expect(await verifications({ any_of: Array(100).fill(1) })).toBe(2);
  });

  test("a flood of bad tokens evicts no good one, and a flood of good ones does", async () => {
    const { kernel, verify } = watched({ limits: { cacheBytes: 100_000 } });
    const verifiesAgain = async () => {
      verify.mockClear();
      await kernel.check(token, call());
      return verify.mock.calls.length > 0;
    };
    await verifiesAgain();
    for (let id = 0; id < 50; id++) {
      for (const bad of [
        { ...token, id: `${id}` },
        mint({ id: `${id}`, expires_at: 1 }),
        mint({ id: `${id}` }, stranger),
      ])
        await kernel.check(bad, call());
    }
    expect(await verifiesAgain()).toBe(false);
    for (let id = 0; id < 50; id++) await kernel.check(mint({ id: `${id}` }), call());
    expect(await verifiesAgain()).toBe(true);
  });

  test("a backend that fails is a deny, and is not remembered", async () => {
    const { kernel, verify } = watched();
    verify.mockImplementationOnce(() => {
      throw new Error("out of entropy");
    });
    expect((await kernel.check(token, call())).code).toBe("internal_error");
    expect((await kernel.check(token, call())).code).toBe("capability_only");
  });

  test("a loaded token checks synchronously, and still expires", async () => {
    let now = token.issued_at - 1;
    const capability = await kernelWith({ clock: () => now }, real).load(token);
    expect(capability).toMatchObject({
      expiresAt: token.expires_at,
      problem: { code: "not_yet_valid" },
    });
    now = NOW;
    expect(capability.check(call()).code).toBe("capability_only");
    now = token.expires_at;
    expect(capability.check(call()).code).toBe("expired");
  });

  test("a loaded token takes its parent when loaded, or in the call", async () => {
    const kernel = kernelWith({}, real);
    expect((await kernel.load(mintChild(parent))).check(call({}, { parent })).code).toBe(
      "capability_only",
    );
    expect((await kernel.load(mintChild(parent), { parent })).check(call()).code).toBe(
      "capability_only",
    );
    expect(await kernel.load({ ...token, id: "edited" })).toMatchObject({
      expiresAt: null,
      problem: { code: "invalid_signature" },
    });
    expect((await kernel.load("{")).check(call()).code).toBe("malformed_token");
  });

  test("a loaded ECDSA token needs no waiting either", async () => {
    const key = ecdsaKeyNamed("p256", "issuer");
    expect(
      (await kernelWith({ trustedIssuers: [key.hex] }, real).load(mint({}, key))).check(call())
        .code,
    ).toBe("capability_only");
  });

  test.each(CORPUS)("a cached answer equals an uncached one: $name", ({ options, cases }) => {
    let now;
    const cached = kernelWith({ ...options, clock: () => now }, real);
    const uncached = kernelWith({ ...options, clock: () => now, limits: { cacheBytes: 0 } }, real);
    const some = fc.constantFrom(...cases.filter((each) => each.token.length < 10_000));
    const time = fc.constantFrom(NOW, NOW, NOW, NOW - 7200, NOW + 86_200, NOW + 90_000);
    return forAll(
      some,
      some,
      time,
      async (one, other, moment) => {
        now = moment;
        for (const request of [one.call, other.call]) {
          const expected = await uncached.check(one.token, request);
          expect(await cached.check(one.token, request)).toEqual(expected);
          expect((await cached.load(one.token, request)).check(request)).toEqual(expected);
        }
      },
      150,
    );
  });
});

test("no one-character change to a cached token is taken for it", async () => {
  const kernel = kernelWith();
  const text = canonical(token);
  for (let index = 0; index < text.length; index++) {
    await kernel.check(text, call());
    const changed = `${text.slice(0, index)}${text[index] === "1" ? "2" : "1"}${text.slice(index + 1)}`;
    expect((await kernel.check(changed, call())).verdict, changed).toBe("deny");
  }
});

function placesIn(value, path = []) {
  const below = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return below.flatMap(([key, member]) => [[...path, key], ...placesIn(member, [...path, key])]);
}

function changedAt(value, [key, ...rest], change) {
  const copy = Array.isArray(value) ? [...value] : { ...value };
  copy[key] = rest.length > 0 ? changedAt(value[key], rest, change) : change(value[key]);
  return Array.isArray(copy) ? copy.filter((item) => item !== undefined) : copy;
}

const richChild = mintChild(parent, {
  scope: {
    grants: [
      grant([constraint("max_length", 9), constraint("custom", ["k", "v"])], {
        max_invocations: 2,
        dpop_required: false,
      }),
    ],
  },
  link: {
    attenuations: [{ type: "reduce_budget", server_id: "s", tool_name: "t", max_invocations: 2 }],
  },
});

const nudged = (value) => {
  if (typeof value === "string") return value.replace(/.$/, (last) => (last === "0" ? "1" : "0"));
  if (Array.isArray(value)) return [...value, value[0]];
  return typeof value === "object"
    ? { ...value, extra: 1 }
    : typeof value === "number"
      ? value + 1
      : !value;
};

test("no change to a signed token's normal form passes", async () => {
  const kernel = kernelWith();
  const request = call({ k: "v" }, { parent });
  expect((await kernel.check(richChild, request)).code).toBe("capability_only");
  const change = fc.oneof(
    fc.constantFrom(nudged, () => undefined),
    fc.jsonValue({ maxDepth: 1 }).map((value) => () => value),
  );
  await forAll(
    fc.constantFrom(...placesIn(richChild)),
    change,
    async (place, edit) => {
      const changed = changedAt(richChild, place, edit);
      // Without `schema` the normal form is the same.
      fc.pre(
        canonical({ ...changed, schema: changed.schema ?? richChild.schema }) !==
          canonical(richChild),
      );
      expect((await kernel.check(changed, request)).verdict).toBe("deny");
    },
    2000,
  );
});

test("no input makes the kernel throw, or say allow", () => {
  const kernel = kernelWith();
  const hostile = new Proxy(
    {},
    new Proxy(
      {},
      {
        get: () => () => {
          throw new Error("trap");
        },
      },
    ),
  );
  const anything = fc.oneof(
    fc.anything({
      withBigInt: true,
      withDate: true,
      withMap: true,
      withNullPrototype: true,
      withSparseArray: true,
      withTypedArray: true,
      stringUnit: "binary",
    }),
    fc
      .constantFrom(
        () => hostile,
        () => Symbol("s"),
      )
      .map((make) => ({ nested: make() })),
  );
  const spoilt = (value) =>
    fc.oneof(
      anything,
      fc.constant(value),
      fc
        .tuple(fc.constantFrom(...placesIn(value)), anything)
        .map(([place, other]) => changedAt(value, place, () => other)),
    );
  const good = mintGrants(grant([constraint("path_prefix", "/a")]), grant());
  return forAll(
    spoilt(good),
    spoilt(call({ path: "/a" }, { agent_id: agent.hex, parent: undefined })),
    async (anyToken, anyCall) => {
      const verdicts = [
        await kernel.check(anyToken, anyCall),
        (await kernel.load(anyToken, anyCall)).check(anyCall),
        await kernel.check(hostile, anyCall),
        (await kernel.load(anyToken, hostile)).check(hostile),
      ];
      for (const verdict of verdicts) {
        expect(["pending_approval", "deny"]).toContain(verdict.verdict);
        expect(JSON.parse(JSON.stringify(verdict))).toMatchObject({
          authorized: false,
          reason: expect.any(String),
        });
      }
    },
    2000,
  );
});

test("even what cannot be looked at, when thrown, is a deny", async () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const throwing = Object.defineProperty(call(), "server_id", {
    get() {
      throw proxy;
    },
  });
  expect((await kernelWith().check(token, throwing)).code).toBe("internal_error");
});

test("a system clock that reads 0, as a Worker's does outside a request, passes nothing", async ({
  onTestFinished,
}) => {
  const stopped = vi.spyOn(Date, "now").mockReturnValue(0);
  onTestFinished(() => stopped.mockRestore());
  const longExpired = canonical(mint({ issued_at: 0, expires_at: 1 }));
  const verdict = await kernelWith({ clock: undefined }).check(longExpired, call());
  expect(verdict.reason).toContain("the clock did not give Unix seconds");
});

test.each([
  issuer.privateKey.export({ type: "pkcs8", format: "pem" }),
  JSON.stringify(issuer.privateKey.export({ format: "jwk" })),
  `seed:${"12".repeat(32)}`,
])("a private key that is given as agent_id is not repeated (%#)", async (agent_id) => {
  const diagnostic = await kernelWith().explain(token, call({}, { agent_id }));
  expect(diagnostic.verdict.reason).toMatch(/^request agent \(a private key\) does not match/);
  expect(diagnostic.call.agent_id).toBe("(a private key)");
});

test("a UTF-16 file that was read as UTF-8 is named as such", async () => {
  const misread = (text) => Buffer.from(`\ufeff${text}`, "utf16le").toString();
  expect(() => kernelWith({ trustedIssuers: misread(issuer.hex) })).toThrow("UTF-16");
  expect((await kernelWith().check(misread(canonical(token)), call())).reason).toContain("UTF-16");
});
