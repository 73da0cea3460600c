// The constraints that the core refuses, governed intents and DPoP, on the shell in workerd.

import { signProof } from "capgate/shell";
import { beforeAll, expect, test } from "vitest";
import {
  OPERATIONS,
  outcome,
  tally,
  times,
  tokenOf,
  tokenWith,
  usd,
  useShell,
} from "../support/shell.ts";
import { agent, canonical, constraint, grant, hashOf, NOW, stranger } from "../support/tokens.ts";

const shell = useShell();
let tenant;
beforeAll(async () => {
  tenant = await shell.tenant({ registration: { model: { model_id: "m", safety_tier: "high" } } });
});

const [RUNS, PARKS] = ["executed", "pending_approval"];
const intentFor = (tool_name, more) => ({
  id: "i",
  server_id: "s",
  tool_name,
  purpose: "p",
  ...more,
});
const buying = (seller) =>
  intentFor("pay", { max_amount: usd(1), commerce: { seller, shared_payment_token_id: "x" } });
const above = ["require_approval_above", { threshold_units: 100 }];
const model = (allowed_model_ids, min_safety_tier = null) => [
  "model_constraint",
  { allowed_model_ids, min_safety_tier },
];

test.each([
  [["regex_match", "^ab+c"], "t", { a: [{ b: "abbc!" }] }, RUNS],
  [["regex_match", "^ab+c"], "t", { abc: "xabc" }, "regex_match is not met"],
  [["regex_match", "^SELECT"], "t", { sql: "DROP TABLE t", note: "SELECT" }, "regex_field"],
  [["regex_match", "^SELECT"], "t", { sql: "SELECT 1", more: [{ a: "SELECT" }] }, "regex_field"],
  [["regex_match", "^SELECT"], "t", { sql: "SELECT 1", limit: 5 }, RUNS],
  [["regex_match", "(a+)+$"], "t", { a: `${"a".repeat(50_000)}!` }, "regex_match is not met"],
  [["regex_match", "(?=a)"], "t", { a: "a" }, "invalid capability constraint: "],
  [["regex_match", "[ab]{900}c"], "t", { a: "a".repeat(900_000) }, "too large for this much text"],
  [["memory_write_deny_patterns", ["x", "(?i)secret"]], "t", { a: "fine" }, RUNS],
  [["memory_write_deny_patterns", ["x", "(?i)secret"]], "t", { a: [["A SECRET"]] }, "is not met"],
  [["memory_write_deny_patterns", ["secret"]], "t", { secret: 1 }, "is not met"],
  [["memory_write_deny_patterns", ["("]], "t", {}, "invalid capability constraint: "],
  [["governed_intent_required"], "t", {}, "requires a governed intent"],
  [["governed_intent_required"], "t", {}, RUNS, intentFor("t")],
  [["governed_intent_required"], "t", {}, "target is not the call's", intentFor("pay")],
  [
    ["governed_intent_required"],
    "t",
    {},
    "shell cannot enforce call_chain",
    intentFor("t", { call_chain: {} }),
  ],
  [
    ["governed_intent_required"],
    "pay",
    { amount: 1 },
    "needs max_amount",
    { ...buying("a"), max_amount: undefined },
  ],
  [above, "pay", { amount: 99 }, RUNS],
  [above, "pay", { amount: 100 }, PARKS],
  [above, "t", { amountUnits: 100 }, PARKS],
  [above, "pay", { amount: 1 }, PARKS, intentFor("pay", { max_amount: usd(100) })],
  [above, "pay", { amount: 100 }, PARKS, intentFor("pay", { max_amount: usd(1) })],
  [above, "t", { Amount: 100 }, PARKS, intentFor("t", { max_amount: usd(1) })],
  [above, "t", {}, "the call has no amount"],
  [above, "t", { amount: 1, payment: { amount: 5000 } }, "a nested amount is greater"],
  [
    above,
    "t",
    { pay: [{ amount: "5000" }] },
    "a nested amount",
    intentFor("t", { max_amount: usd(1) }),
  ],
  [above, "t", { amount: 9, items: [{ amount: 4 }, { amount: 5 }] }, RUNS],
  [above, "pay", { amount: 1, invoice: { amount: 5000 } }, RUNS],
  [above, "pay", {}, '"amount" is missing', intentFor("pay", { max_amount: usd(1) })],
  ...[-1, 1.5, "5", null, [5], 2 ** 53].map((amount) => [
    above,
    "t",
    { amount },
    "is not an integer",
  ]),
  [above, "t", { amount: 1, amount_units: 2 }, "disagree"],
  [above, "t", { amount: 1, amount_unitſ: 5000 }, "disagree"],
  [["content_review_tier", "basic"], "t", { meſſage: "123-45-6789" }, 'guard "content-review"'],
  [["content_review_tier", "basic"], "t", { text: 4111111111111111 }, 'guard "content-review"'],
  [["content_review_tier", "basic"], "t", { text: [12.5, null, true] }, RUNS],
  [above, "pay", { amount: 1, currency: "EUR" }, "currencies disagree"],
  [above, "pay", { amount: 1, currency: "usd" }, RUNS],
  [["max_transaction_amount_usd", "19.99"], "pay", { amount: 1999 }, RUNS],
  [["max_transaction_amount_usd", "19.999"], "pay", { amount: 2000 }, "above the limit"],
  [["max_transaction_amount_usd", "20.5"], "pay", { amount: 2050 }, RUNS],
  [["max_transaction_amount_usd", "20"], "t", { amount: 1 }, "not known to be in USD"],
  [["max_transaction_amount_usd", "1e3"], "pay", { amount: 1 }, "invalid capability constraint: "],
  [["seller_exact", "a"], "pay", { amount: 1, to: "a" }, RUNS, buying("a")],
  [["seller_exact", "a"], "pay", { amount: 1, to: "b" }, '"to" is not the seller', buying("a")],
  [["seller_exact", "a"], "pay", { amount: 1, to: "a" }, "does not name the seller", buying("b")],
  [["seller_exact", "a"], "t", {}, "shell cannot enforce seller_exact"],
  [model(["m"], "high"), "t", {}, RUNS],
  [model(["n"]), "t", { model_id: "n" }, "the model is not allowed"],
  [model([], "restricted"), "t", {}, "safety tier"],
  [["require_dual_approval", false], "t", {}, RUNS],
  [["content_review_tier", "none"], "t", { text: "a@example.com" }, RUNS],
  [["content_review_tier", "basic"], "t", { text: "a@example.com" }, 'guard "content-review"'],
  [["content_review_tier", "basic"], "t", { text: "hello" }, RUNS],
  [["content_review_tier", "strict"], "t", { text: "hello" }, PARKS],
  [["max_length", 9], "t", { amount: 1.5 }, RUNS],
  [["max_length", 9], "pay", { amount: -1 }, "is not an integer"],
])("%j on %s (%#)", async ([type, value], tool, parameters, expected, governed_intent) => {
  const capability = tokenWith([constraint(type, value)]);
  const action = await tenant.submit(tool, parameters, { capability, governed_intent });
  expect(await outcome(action)).toContain(expected);
  expect(action.status).toBe([RUNS, PARKS].includes(expected) ? expected : "denied");
});

test.each([
  ["minimum_runtime_assurance", "none"],
  ["minimum_autonomy_tier", "direct"],
  ["table_allowlist", ["a"]],
  ["column_denylist", ["a"]],
  ["operation_class", "read_only"],
  ["max_rows_returned", 1],
  ["custom", ["output_digest_sha256", "x"], "output_digest_sha256"],
  ["custom", ["require_finding_purchase", "x"], "require_finding_purchase"],
])("%s is denied by name, though another grant would pass", async (type, value, name = type) => {
  const capability = tokenOf(grant(), grant([constraint(type, value)]));
  const action = tenant.submit("t", { output_digest_sha256: "x" }, { capability });
  expect(await outcome(action)).toBe(`shell cannot enforce ${name}`);
});

test("regex_field names the argument, and all of its strings must match", async () => {
  const operations = { ...OPERATIONS, query: { risk: "low", regex_field: "sql" } };
  const { submit } = await shell.tenant({ actuator: { operations } });
  const capability = tokenWith([constraint("regex_match", "^SELECT")]);
  const run = (parameters) => outcome(submit("query", parameters, { capability }));
  expect(await run({ sql: "SELECT 1", note: "a report" })).toBe(RUNS);
  expect(await run({ sql: ["SELECT 1", { next: "SELECT 2" }] })).toBe(RUNS);
  for (const sql of ["DROP TABLE t", ["SELECT 1", { next: "DROP TABLE t" }]])
    expect(await run({ sql, note: "SELECT" })).toContain('a string does not match in "sql"');
  for (const parameters of [
    { note: "SELECT" },
    { sql: [] },
    { sql: 1 },
    { a: { sql: "SELECT" } },
    "SELECT",
  ])
    expect(await run(parameters)).toContain('there is no string in "sql"');
  expect(shell.tool.seen).toHaveLength(2);
});

test("an added string does not take a call from a grant that holds it to one that does not", async () => {
  const drops = constraint("regex_match", "^DROP");
  const run = (constraints, parameters) => {
    const capability = tokenOf(grant(constraints), grant([], { tool_name: "*" }));
    return outcome(tenant.submit("t", parameters, { capability }));
  };
  const held = [drops, constraint("require_dual_approval", true)];
  expect(await run(held, { sql: "DROP TABLE t" })).toBe(PARKS);
  expect(await run(held, { sql: "DROP TABLE t", note: "x" })).toContain("regex_field");
  expect(await run(held, { sql: "SELECT 1", note: "x" })).toBe(RUNS);
  expect(await run([drops], { sql: "DROP TABLE t", note: "x" })).toBe(RUNS);
});

test("of several thresholds the lowest counts, and an intent must cover the per-call cap", async () => {
  const thresholds = [500, 10].map((threshold_units) => constraint(above[0], { threshold_units }));
  expect(
    await outcome(tenant.submit("pay", { amount: 10 }, { capability: tokenWith(thresholds) })),
  ).toBe(PARKS);
  const capability = tokenWith([], { max_cost_per_invocation: usd(50) });
  const run = (units) =>
    outcome(
      tenant.submit(
        "t",
        {},
        { capability, governed_intent: intentFor("t", { max_amount: usd(units) }) },
      ),
    );
  expect([await run(49), await run(50)]).toEqual([expect.stringContaining("does not cover"), RUNS]);
});

const DPOP = "DPoP proof verification failed: ";
const key = agent.privateKey.export({ format: "pem", type: "pkcs8" });
const call = { actuator: "s", operation: "t", parameters: { a: 1 } };

test("a proof must be the subject's, for this call, and fresh", async () => {
  const capability = tokenOf(grant(), grant([], { dpop_required: true }));
  const run = (dpop_proof) => outcome(tenant.bot.submit({ ...call, capability, dpop_proof }));
  const proofWith = (members, signer = agent) => {
    const body = {
      schema: "chio.dpop_proof.v1",
      capability_id: capability.id,
      tool_server: "s",
      tool_name: "t",
      action_hash: hashOf({ a: 1 }),
      nonce: "n",
      issued_at: NOW,
      agent_key: signer.hex,
      ...members,
    };
    return { body, signature: signer.sign(canonical(body)) };
  };
  const { now } = await tenant.inside({});
  for (const [proof, detail] of [
    [undefined, "grant requires DPoP proof but none was provided"],
    ["a.b.c", "expected object"],
    [proofWith({ schema: "other" }), "the schema"],
    [proofWith({}, stranger), "agent_key"],
    ...["capability_id", "tool_server", "tool_name", "action_hash"].map((field) => [
      proofWith({ [field]: "x" }),
      field,
    ]),
    [proofWith({ issued_at: now - 301 }), "the proof has expired"],
    [proofWith({ issued_at: now + 45 }), "the proof is dated in the future"],
    [proofWith({ agent_key: agent.hex }, stranger), "the signature is invalid"],
  ]) {
    expect(await run(proof)).toContain(DPOP + detail);
  }
  expect(await run(proofWith({ issued_at: now + 30 }))).toBe(RUNS);
});

test("a proof is good once, even after a restart, and a held call needs no second", async () => {
  const capability = tokenWith([], { dpop_required: true });
  const dpop_proof = await signProof({ key, capability, call });
  const submit = (more) => tenant.bot.submit({ ...call, capability, dpop_proof, ...more });
  const replayed = `${DPOP}nonce replayed: this nonce has already been used within the TTL window`;
  expect(tally(await times(5, () => outcome(submit())))).toEqual({ [RUNS]: 1, [replayed]: 4 });
  expect(await tenant.inside({ restart: true })).toContain("abort");
  expect(await outcome(submit())).toBe(replayed);

  const held = await submit({
    risk: "high",
    dpop_proof: await signProof({ key, capability, call }),
  });
  await tenant.inside({ advance: 400 });
  expect(await outcome(tenant.alice.approve(held.id))).toBe(RUNS);
  const clock = () => Date.now() / 1000 + 400;
  await submit({ dpop_proof: await signProof({ key, capability, call, clock }) });
  expect(await tenant.inside({ sql: "SELECT count(*) AS kept FROM nonces" })).toEqual([
    { kept: 1 },
  ]);
});

test("an amount that a threshold cannot read is denied, though a plain grant covers the call", async () => {
  const cumulative = constraint("require_cumulative_approval_above", {
    threshold: usd(100),
    approval_budget_id: "b",
    approval_budget_epoch: 1,
  });
  const run = (first, parameters) =>
    tenant.submit("t", parameters, { capability: tokenOf(first, grant([], { tool_name: "*" })) });
  for (const threshold of [constraint(...above), cumulative]) {
    for (const parameters of [
      { amount: 5000.5 },
      { amount: "5000" },
      { amount: 5000, amount_units: 1 },
      { amount: 5000, currency: "x" },
      {},
    ])
      expect((await run(grant([threshold]), parameters)).status).toBe("denied");
  }
  const euros = { amount: 5000, currency: "EUR" };
  const caps = [{ max_cost_per_invocation: usd(9000) }, { max_total_cost: usd(9000) }];
  for (const cap of caps)
    expect((await run(grant([constraint(...above)], cap), euros)).status).toBe("denied");
  expect(shell.tool.seen).toEqual([]);
  for (const cap of caps) expect((await run(grant([], cap), euros)).status).toBe(RUNS);
});
