import { expect, test } from "vitest";
import { inputFor } from "../../e2e/support/host.ts";
import {
  agent,
  bodyOf,
  call,
  canonical,
  chainOf,
  constraint,
  grant,
  issuer,
  mint,
  mintGrants,
  mintOwn,
  OWN_SCHEMA,
  proofOf,
  sha256,
} from "../../e2e/support/tokens.ts";
import { evaluate } from "../evaluate.ts";
import { verifyCapability } from "../verify/entry-points.ts";
import { schemaOf } from "./capgate-format.ts";
import { readToken } from "./read.ts";

const codeOf = (token) => verifyCapability(inputFor(token)).code ?? "ok";
const OUR_MEMBERS = [{ arguments: {} }, { ask: true }, { tool_name: ["t"] }];
const ruled = mintOwn([grant([], { arguments: { a: { under: ["/w"] }, b: {} }, ask: true })]);

test.each(OUR_MEMBERS)("%j is in our schema, and malformed in Chio's", (fields) => {
  expect(codeOf(mintOwn([grant([], fields)]))).toBe("ok");
  expect(codeOf(mintGrants(grant([], fields)))).toBe("malformed_token");
  expect(schemaOf({ grants: [grant(), grant([], fields)] })).toBe(OWN_SCHEMA);
});

test("a scope with none of them is Chio's", () => {
  for (const scope of [{ grants: [grant(), null] }, { grants: {} }, {}, null])
    expect(schemaOf(scope)).toBe("chio.capability.v1");
});

test("the rules are signed as written, and an empty map is kept", () => {
  expect(readToken(ruled)).toEqual(ruled);
  const none = mintOwn([grant([], { arguments: {} })]);
  expect(readToken(none)).toEqual(none);
});

test.each([
  { arguments: undefined },
  { arguments: { a: { under: "/w" }, b: {} } },
  { arguments: { a: { under: ["/w"] } } },
  { ask: undefined },
  { tool_name: ["t"] },
])("a grant that is changed by %o loses its signature", (change) => {
  const grants = [{ ...ruled.scope.grants[0], ...change }];
  expect(codeOf({ ...ruled, scope: { grants } })).toBe("invalid_signature");
});

test("the signature covers the schema, with no plain body to fall back on", () => {
  const plainly = (schema) => ({ ...mint({ schema: undefined }), schema });
  expect(codeOf(plainly("chio.capability.v1"))).toBe("ok");
  expect(codeOf(plainly(OWN_SCHEMA))).toBe("invalid_signature");
  expect(codeOf({ ...mint(), schema: OWN_SCHEMA })).toBe("invalid_signature");
  for (const schema of ["chio.capability.v1", undefined])
    expect(codeOf({ ...mintOwn(), schema })).toBe("invalid_signature");
});

test("a number is checked as it was signed, however the text writes it", () => {
  const signed = canonical(mintOwn([grant([], { arguments: { n: { max: 100 } } })]));
  const token = signed.replace('"max":100', '"max":1.0e2');
  const verdictOn = (n) =>
    evaluate(inputFor(token, { request: call({ n }, { agent_id: agent.hex }) })).verdict;
  expect([100, 101].map(verdictOn)).toEqual(["allow", "deny"]);
});

test.each([
  [{ server_id: "*" }, "server_id"],
  [{ tool_name: ["t", "*"] }, "tool_name/1"],
  [{ tool_name: [1] }, "tool_name/0"],
  [{ tool_name: null }, "tool_name"],
  [{ ask: false }, "ask"],
  [{ ask: null }, "ask"],
  [{ arguments: null }, "arguments"],
  [{ arguments: "any" }, "arguments"],
  [{ arguments: [] }, "arguments"],
  [{ tool_name: "unused", arguments: { a: { liek: "b" } } }, "arguments/a/liek"],
  [{ arguments: { a: { url: "a.test" } } }, "arguments/a/url"],
])("%j is malformed at %s", (fields, place) => {
  expect(verifyCapability(inputFor(mintOwn([grant(), grant([], fields)])))).toMatchObject({
    code: "malformed_token",
    reason: expect.stringMatching(new RegExp(` at /scope/grants/1/${place}$`)),
  });
});

test.each([
  ["delegation_chain", chainOf(1)],
  ["attenuation_proof", proofOf({}, {})],
  ["scope_attenuations", []],
  ["budget_share_bps", 1],
  ["aggregate_invocation_budget", { scope: "capability", max_invocations: 1 }],
  ["parent", null],
  ["id", "a/b"],
])("a root is malformed with this %s", (name, value) => {
  expect(codeOf(mintOwn([grant()], { [name]: value }))).toBe("malformed_token");
});

test("a token of Chio's may have a / in its id", () => {
  expect(codeOf(mint({ id: "a/b" }))).toBe("ok");
});

test("a threshold is well formed and has no root binding", () => {
  const threshold = { units: 1, currency: "USD" };
  const terms = { threshold, approval_budget_id: "b", approval_budget_epoch: 1 };
  const tokenWith = (fields) =>
    mintOwn([grant([constraint("require_cumulative_approval_above", { ...terms, ...fields })])]);
  const body = {
    ...terms,
    schema: "binding",
    root_capability_id: "token",
    root_capability_hash: sha256(""),
    root_issuer: issuer.hex,
    root_subject: agent.hex,
    root_scope_hash: sha256(""),
    root_expires_at: bodyOf().expires_at,
    signer_key_epoch: 0,
    root_grant_hash: sha256(""),
  };
  const binding = { body, signature: issuer.sign("") };
  expect(() => readToken(tokenWith({}))).not.toThrow();
  expect(() => readToken(tokenWith({ cumulative_approval_root_binding: binding }))).toThrow(
    /binding at \/scope\/grants\/0\/constraints\/0$/,
  );
});

test("caveats, which nothing enforces, are refused", () => {
  const caveats = [{ kind: "restrict_tool", predicate: "t" }];
  expect(codeOf(mintOwn([grant()], { caveats }))).toBe("invalid_token");
});

test("what only a policy file refuses is well formed", () => {
  const odd = { a: "*", b: { under: "/*" }, c: { min: 2, max: 1 }, d: [] };
  expect(codeOf(mintOwn([grant([], { tool_name: "get_*", arguments: odd })]))).toBe("ok");
});
