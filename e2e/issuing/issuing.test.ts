import { createPublicKey, sign, verify } from "node:crypto";
import { createKernel, createSigner, delegate, generateKey, issue } from "capgate";
import { verifyCapabilityWithoutAdmission } from "capgate/core";
import * as pq from "capgate/pq";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { bundleWhole } from "../../build/bundles.ts";
import { callModule, launchChromium, openEmptyPage, serveFiles } from "../support/browser.ts";
import { aggregateFamily, BOTH_FEATURES, cumulative } from "../support/families.ts";
import { inputFor } from "../support/host.ts";
import { forAll } from "../support/random.ts";
import {
  agent,
  call,
  canonical,
  constraint,
  delegable,
  ecdsaKeyNamed,
  grant,
  delegate as helper,
  issuer,
  mint,
  mintChild,
  mintParent,
  NOW,
  sha256,
  stranger,
  weakKey,
} from "../support/tokens.ts";
import { postEvaluate, startWorker } from "../support/worker.ts";

const pemOf = ({ privateKey }) => privateKey.export({ type: "pkcs8", format: "pem" });
const [issuerKey, agentKey] = await Promise.all(
  [issuer, agent].map((key) => createSigner(pemOf(key))),
);
const clock = () => NOW;
const scope = { grants: [grant()] };
const kernel = createKernel({ trustedIssuers: [issuer.hex], clock });
const issued = (options) => issue({ key: issuerKey, subject: agent.hex, scope, clock, ...options });
const delegated = (parent, options) =>
  delegate({ parent, key: agentKey, issuerKey, subject: helper.hex, scope, clock, ...options });
const prefix = (value) => constraint("path_prefix", value);

test("a token is what an independent signer makes: dated a minute back, for an hour", async () => {
  expect(await issued({ id: "token" })).toBe(
    canonical(mint({ issued_at: NOW - 60, expires_at: NOW + 3600 })),
  );
  expect(JSON.parse(await issued()).id).not.toBe(JSON.parse(await issued()).id);
  expect(await issued({ expiresAt: 2n ** 64n - 1n })).toContain(
    '"expires_at":18446744073709551615',
  );
});

test("so is a child, with its link, proof and share", async () => {
  const parent = mintParent();
  const times = { issued_at: NOW - 60, expires_at: NOW + 600 };
  const subsetRelations = [{ grantKind: "tool", childIndex: 0, parentIndex: 0, subset: true }];
  expect(await delegated(parent, { id: "child", ttl: 600, share: 2500 })).toBe(
    canonical(
      mintChild(parent, { ...times, link: { timestamp: NOW - 60 }, witness: { subsetRelations } }),
    ),
  );
});

test("a child stays within its parent's window", async () => {
  const parent = mintParent({ issued_at: NOW - 5, expires_at: NOW + 5 });
  expect(JSON.parse(await delegated(parent))).toMatchObject({
    issued_at: NOW - 5,
    expires_at: NOW + 5,
    budget_share_bps: 10_000,
  });
});

describe.each([issuer, ecdsaKeyNamed("p256", "a"), ecdsaKeyNamed("p384", "a")])(
  "signing with key %#",
  (key) => {
    const jwk = key.privateKey.export({ format: "jwk" });
    const hash = { "P-256": "sha256", "P-384": "sha384" }[jwk.crv];
    const algorithm = hash ? { name: "ECDSA", namedCurve: jwk.crv } : "Ed25519";
    const kms = (dsaEncoding) => async (message) =>
      sign(hash, message, { key: key.privateKey, dsaEncoding });

    test.each([
      ["PEM as Windows saves it", () => `\ufeff${pemOf(key).replaceAll("\n", "\r\n")}`],
      ["PEM with its line ends written out", () => pemOf(key).replaceAll("\n", "\\n")],
      ["a JWK", () => jwk],
      ["a JWK's text", () => JSON.stringify(jwk, null, 2)],
      [
        "a non-extractable CryptoKey",
        async () => ({
          publicKey: key.hex,
          privateKey: await crypto.subtle.importKey("jwk", jwk, algorithm, false, ["sign"]),
        }),
      ],
      ["a KMS that answers in DER", () => ({ publicKey: key.hex, sign: kms("der") })],
      ["a KMS that answers r ‖ s", () => ({ publicKey: key.hex, sign: kms("ieee-p1363") })],
    ])("given as %s", async (_, make) => {
      const {
        signature,
        algorithm: declared,
        ...body
      } = JSON.parse(await issued({ key: await make() }));
      expect([body.issuer, declared]).toEqual([key.hex, hash && key.hex.slice(0, 4)]);
      const bytes = Buffer.from(signature.split(":").at(-1), "hex");
      expect(
        verify(hash, Buffer.from(canonical(body)), createPublicKey(key.privateKey), bytes),
      ).toBe(true);
    });

    test("a JWK whose halves do not belong together is refused", async () => {
      const d = Buffer.from(jwk.d, "base64url").reverse().toString("base64url");
      await expect(createSigner({ ...jwk, d })).rejects.toThrow("the private key is damaged");
    });
  },
);

test("a hex seed and a WebCrypto pair sign too", async () => {
  expect((await createSigner(`seed:0x${sha256("issuer").toUpperCase()}\n`)).publicKey).toBe(
    issuer.hex,
  );
  const pair = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
  const trustedIssuers = await crypto.subtle.exportKey("jwk", pair.publicKey);
  expect(
    (await createKernel({ trustedIssuers, clock }).check(await issued({ key: pair }), call())).code,
  ).toBe("capability_only");
});

test.each([
  [
    { key: { publicKey: stranger.hex, privateKey: pemOf(issuer) } },
    "key: publicKey is not the key of privateKey",
  ],
  [
    { key: { publicKey: issuer.hex, sign: (message) => sign(null, message, stranger.privateKey) } },
    "key: its signature does not verify",
  ],
  [
    { key: createPublicKey(issuer.privateKey).export({ type: "spki", format: "pem" }) },
    "key: this is a public key",
  ],
  [
    {
      key: issuer.privateKey.export({
        type: "pkcs8",
        format: "pem",
        cipher: "aes-128-cbc",
        passphrase: "x",
      }),
    },
    "unencrypted PRIVATE KEY block",
  ],
  [{ key: pemOf(issuer) + pemOf(agent) }, "more than one key"],
  [{ key: issuer.hex }, "key: this looks like a public key"],
  [{ key: undefined }, "missing value at /key"],
  [{ subject: pemOf(agent) }, "subject: this is a private key"],
  [{ subject: "02".repeat(32) }, "subject: not a point on Ed25519"],
  [{ subject: weakKey.hex }, "subject: this is a weak key"],
  [
    { scope: { grants: [grant([], { maxInvocations: 1 })] } },
    'scope: unknown field "maxInvocations" at /grants/0',
  ],
  [
    { scope: { grants: [grant([constraint("domain_glob", "*example.com")])] } },
    "matches nothing at /grants/0/constraints/0",
  ],
  [{ scope: { grants: [grant([constraint("max_length", 2 ** 32)])] } }, "32-bit"],
  [
    { scope: { grants: [grant([cumulative({ approval_budget_id: "" })])] } },
    "the token would not verify",
  ],
  [{ id: "x".repeat(262_144) }, "the token: larger than"],
  [{ ttl: 0 }, "already have expired"],
  [{ ttl: 1, expiresAt: NOW + 1 }, "not both"],
  [{ expiresAt: Date.now() }, "milliseconds"],
  [{ expires_at: NOW + 1 }, 'unknown field "expires_at"'],
])("issue says what is wrong (%#)", (options, cause) =>
  expect(issued(options)).rejects.toThrow(cause),
);

const usd = (units) => ({ units, currency: "USD" });
const limits = { max_invocations: 3, max_total_cost: usd(5), dpop_required: true };
const limited = mintParent({
  scope: { grants: [grant([], { tool_name: "own" }), delegable([prefix("/a")], limits)] },
});
const child = (fields, constraints = [prefix("/a")]) => ({
  scope: { grants: [grant([prefix("/a")], limits), grant(constraints, { ...limits, ...fields })] },
});

test.each([
  [
    child({ server_id: "*" }),
    'grants[1] ("*/t") is wider than the parent: no grant has its server_id',
  ],
  [child({ tool_name: "u" }), "no grant has its tool_name"],
  [child({ operations: ["read"] }), 'its operations must be within ["invoke","delegate"]'],
  [child({ max_invocations: undefined }), "its max_invocations must be within 3"],
  [child({ max_total_cost: usd(6) }), "its max_total_cost must be within"],
  [child({ dpop_required: false }), "its dpop_required must be"],
  [child({}, [prefix("/a/b")]), 'its constraints must repeat {"type":"path_prefix","value":"/a"}'],
  [child({ tool_name: "own" }), "the parent's grant for it lacks delegate"],
  [
    { scope: { prompt_grants: [{ prompt_name: "p", operations: ["get"] }] } },
    "prompt_grants[0] is wider than the parent",
  ],
  [{ scope: {} }, "no grants"],
  [{ ...child(), ttl: 86_401 }, "outlive its parent: its expires_at"],
  [{ ...child(), key: issuerKey }, "key is not the key of the parent's subject"],
  [{ ...child(), clock: () => NOW + 86_400 }, "parent: capability has expired"],
  [{ ...child(), parent: { ...limited, id: "edited" } }, "parent: capability signature is invalid"],
  [{ parent: mintChild(mintParent()) }, "Chio's verifier denies a proof with two links"],
  [
    {
      parent: mintParent({
        budget_share_bps: 5,
        attenuation_proof: mintChild(mintParent(), { scope: mintParent().scope }).attenuation_proof,
      }),
      share: 6,
    },
    "budget_share_bps of 5",
  ],
])("delegate refuses, naming the grant and the field (%#)", (options, cause) =>
  expect(delegated(limited, options)).rejects.toThrow(cause),
);

test("a child keeps its family's budget and threshold", async () => {
  const spending = await issued({ scope: { grants: [delegable([cumulative()])] } });
  const lower = { scope: { grants: [grant([cumulative({ threshold: usd(50) })])] } };
  for (const [parent, options] of [
    [spending, lower],
    [aggregateFamily().root, {}],
  ]) {
    const verification = verifyCapabilityWithoutAdmission(
      inputFor(await delegated(parent, options)),
      { peer: BOTH_FEATURES },
      { parent },
    );
    expect(verification.reason).toBeUndefined();
  }
  await expect(delegated(spending)).rejects.toThrow("require_cumulative_approval_above");
});

const RULES = [
  prefix("/a"),
  prefix("/a/b"),
  constraint("max_length", 4),
  constraint("custom", ["k", "v"]),
  constraint("regex_match", "x"),
];
const name = fc.constantFrom("t", "u", "*");
const anyGrant = fc
  .tuple(
    name,
    fc.shuffledSubarray(RULES, { maxLength: 2 }),
    fc.constantFrom(delegable, delegable, grant),
    fc.option(fc.nat(2), { nil: undefined }),
  )
  .map(([tool_name, rules, make, max_invocations]) => make(rules, { tool_name, max_invocations }));
const anyCall = fc
  .tuple(name, fc.constantFrom("/a", "/a/b", "/a/b/long", "/x"), fc.constantFrom("v", "w"))
  .map(([tool_name, path, k]) => call({ path, k }, { tool_name }));

test("whatever is issued or delegated verifies, and a child never passes a call that its parent denies", async () => {
  let passes = 0;
  const grants = fc.array(anyGrant, { minLength: 1, maxLength: 3 });
  await forAll(
    grants,
    anyGrant,
    fc.nat(),
    fc.array(anyCall, { minLength: 8 }),
    fc.string({ unit: "binary" }),
    async (parentGrants, extra, pick, calls, id) => {
      const parent = await issued({ id, scope: { grants: parentGrants } });
      expect((await kernel.load(parent)).problem).toBeNull();
      const base = parentGrants[pick % parentGrants.length];
      const narrowed = {
        ...base,
        constraints: [...(extra.constraints ?? []), ...(base.constraints ?? [])],
      };
      const token = await delegated(parent, {
        scope: { grants: [pick % 3 ? narrowed : extra] },
      }).catch((error) => {
        expect(error.message).toMatch(/^grants\[0\]/);
        expect(pick % 3 && base.operations.includes("delegate")).toBeFalsy();
      });
      if (token === undefined) return;
      const capability = await kernel.load(token, { parent });
      expect(capability.problem).toBeNull();
      for (const request of calls.filter((each) => capability.check(each).verdict !== "deny")) {
        passes++;
        expect((await kernel.check(parent, request)).verdict).toBe("pending_approval");
      }
    },
    500,
  );
  expect(passes).toBeGreaterThan(100);
});

describe("capgate/pq", () => {
  test("a default key and a default kernel go together, and a stated floor holds", async () => {
    const key = await pq.generateKey();
    const token = await pq.issue({ key, subject: agent.hex, scope });
    const codeOf = async (entry, more) =>
      (await entry({ trustedIssuers: [key.publicKey], ...more }).check(token, call())).code;
    expect([
      await codeOf(pq.createKernel),
      await codeOf(pq.createKernel, { cryptoFloor: "allow_classical" }),
      await codeOf(createKernel),
    ]).toEqual(["capability_only", "crypto_floor_rejected", "crypto_floor_rejected"]);
  });

  test("hybrid keys issue and delegate under pq_required", async () => {
    const [root, holder] = [await pq.generateKey(), await pq.generateKey()];
    const parent = await pq.issue({
      key: root.privateKey,
      subject: holder.publicKey,
      scope: { grants: [delegable()] },
    });
    const token = await pq.delegate({
      parent,
      key: holder,
      issuerKey: root,
      subject: agent.hex,
      scope,
    });
    const options = { trustedIssuers: [root.publicKey], cryptoFloor: "pq_required" };
    const codeOf = async (text) =>
      (await pq.createKernel(options).check(text, call({}, { parent }))).code;
    expect(await codeOf(token)).toBe("capability_only");

    const { signature } = JSON.parse(token);
    const flipped = (at) =>
      token.replace(
        signature,
        `${signature.slice(0, at)}${signature[at] === "0" ? "1" : "0"}${signature.slice(at + 1)}`,
      );
    expect([await codeOf(flipped(20)), await codeOf(flipped(2000))]).toEqual([
      "invalid_signature",
      "invalid_signature",
    ]);

    expect((await createKernel(options).explain(parent, call())).hint).toContain("capgate/pq");
    await expect(issued({ key: root })).rejects.toThrow("needs capgate/pq");
    await expect(generateKey({ algorithm: "hybrid" })).rejects.toThrow("needs capgate/pq");
  });
});

describe("on other runtimes", () => {
  const ALL = [
    {},
    { extractable: false },
    { algorithm: "p256" },
    { algorithm: "p384", extractable: false },
  ];

  async function expectAllPass(families, count) {
    expect(families).toHaveLength(count);
    for (const { issuer: key, parent, token, code } of families) {
      expect(code).toBe("capability_only");
      expect(
        (await createKernel({ trustedIssuers: [key] }).check(token, call({}, { parent }))).code,
      ).toBe(code);
    }
  }

  test("Chromium issues and delegates, with WebCrypto and without", async ({ onTestFinished }) => {
    const site = await serveFiles({
      "/issue.js": await bundleWhole("e2e/issuing/issue-families.ts"),
    });
    onTestFinished(site.close);
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    await expectAllPass(
      await callModule(await openEmptyPage(browser, site.origin), "/issue.js", ALL),
      4,
    );
    await expectAllPass(
      await callModule(await openEmptyPage(browser, site.insecureOrigin), "/issue.js", [{}]),
      1,
    );
  });

  test("so does workerd", async ({ onTestFinished }) => {
    const worker = await startWorker({}, "e2e/issuing/issue-families-worker.ts");
    onTestFinished(worker.stop);
    await expectAllPass(await (await postEvaluate(worker.url, ALL)).json(), 4);
  });
});

test("a key pair that is changed signs as what it now is", async () => {
  const [pair, other] = [await generateKey(), await generateKey()];
  const issuerOf = async () => JSON.parse(await issued({ key: pair })).issuer;
  expect([await issuerOf(), await issuerOf()]).toEqual([pair.publicKey, pair.publicKey]);
  pair.publicKey = other.publicKey;
  await expect(issuerOf()).rejects.toThrow("publicKey is not the key of privateKey");
  pair.privateKey = other.privateKey;
  expect(await issuerOf()).toBe(other.publicKey);
});
