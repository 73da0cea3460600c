import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startExtension } from "../support/lambda.ts";
import {
  agent,
  call,
  canonical,
  constraint,
  grant,
  issuer,
  mint,
  mintChild,
  mintGrants,
  mintParent,
  stranger,
} from "../support/tokens.ts";
import { postEvaluate, startWorker, variablesFor } from "../support/worker.ts";

const MIB = 1024 * 1024;
const capability = mint();
const request = call({}, { request_id: "r", agent_id: agent.hex });

describe.each([
  ["the Worker", startWorker],
  ["the extension", startExtension],
])("POST /v1/evaluate on %s", (_, start) => {
  let server;
  beforeAll(async () => {
    server = await start(variablesFor({ trustedIssuers: [issuer.hex] }));
  });
  afterAll(() => server.stop());

  async function post(body, headers) {
    const response = await postEvaluate(server.url, body, headers);
    expect(response.headers.get("content-type")).toContain("application/json");
    return { status: response.status, ...(await response.json()) };
  }

  test("answers 200 for a pass and for a deny", async () => {
    expect(await post({ request, capability })).toMatchObject({
      status: 200,
      verdict: "pending_approval",
    });
    expect(await post({ request: { ...request, tool_name: "u" }, capability })).toMatchObject({
      status: 200,
      verdict: "deny",
    });
  });

  test.each([
    ["trusted_issuers_hex", [stranger.hex]],
    ["trusted_issuers_hex", []],
    ["clock_override_unix_secs", 0],
    ["capability_trust_roots", {}],
    ["session_filesystem_roots", ["/"]],
    ["peer_capabilities", {}],
    ["parent_budget_snapshots", []],
  ])("refuses a request that brings %s", async (member, value) => {
    const answer = await post({ request, capability, [member]: value });
    expect(answer).toMatchObject({
      status: 400,
      error: "trust_from_request",
      message: expect.stringContaining(member),
    });
  });

  test.each([
    ["governed_intent", {}],
    ["approval_token", false],
    ["threshold_approval_proposal", 0],
    ["supplemental_authorization", ""],
    ["approval_tokens", [{}]],
    ["approval_tokens", null],
  ])("refuses the extension %s = %j", async (member, value) => {
    const answer = await post({ request: { ...request, [member]: value }, capability });
    expect(answer).toMatchObject({
      status: 400,
      error: "unsupported_authorization_extension",
      message: expect.stringContaining(member),
    });
  });

  test("takes members that say nothing", async () => {
    const quiet = { ...request, governed_intent: null, approval_tokens: [], dpop_proof: {} };
    expect((await post({ request: quiet, capability, clock_override_unix_secs: null })).code).toBe(
      "capability_only",
    );
  });

  test("takes the token, its parent and the agent from headers", async () => {
    const text = canonical(mint({ id: "é😀" }));
    const base64url = Buffer.from(text).toString("base64url");
    const utf8 = Buffer.from(text).toString("latin1");
    const body = { request: call() };
    expect((await post(body, { "X-Chio-Capability": utf8 })).capability_id).toBe("é😀");
    expect((await post(body, { authorization: `bearer ${base64url}` })).code).toBe(
      "capability_only",
    );
    expect(
      (await post(body, { "x-chio-capability": base64url, "x-chio-agent": stranger.hex })).code,
    ).toBe("subject_mismatch");
    expect((await post({ request, capability }, { "x-chio-agent": stranger.hex })).status).toBe(
      400,
    );

    const parent = mintParent();
    const child = { request: call(), capability: mintChild(parent) };
    expect((await post(child, { "x-chio-parent-capability": canonical(parent) })).code).toBe(
      "capability_only",
    );
    expect((await post({ ...child, direct_root_capability: parent })).code).toBe("capability_only");
  });

  test("keeps 64-bit integers and whole doubles as they were written", async () => {
    const forever = canonical({ request, capability: mint({ expires_at: 2n ** 64n - 1n }) });
    expect((await post(forever)).code).toBe("capability_only");
    const small = canonical({
      request: call({ a: 1 }),
      capability: mintGrants(grant([constraint("max_args_size", 7)])),
    });
    expect((await post(small)).code).toBe("capability_only");
    expect((await post(small.replace('"a":1', '"a":1.0'))).code).toBe("out_of_scope");
  });

  test("refuses a duplicate key by name", async () => {
    const body = canonical({ request: call({ path: "/a" }), capability });
    const twoPaths = await post(body.replace('"path"', '"path":"/etc","p\\u0061th"'));
    expect(twoPaths).toMatchObject({
      status: 400,
      message: expect.stringContaining('duplicate key "path"'),
    });
    const twoIds = await post(body.replace('"id"', '"id":"x","id"'));
    expect(twoIds).toMatchObject({
      code: "malformed_token",
      reason: expect.stringContaining('duplicate key "id"'),
    });
  });

  test.each([
    ["no JSON", "{", "invalid_json"],
    ["no object", "[]", "invalid_json"],
    ["no UTF-8", Uint8Array.of(0x22, 0xff, 0x22), "invalid_json"],
    ["a request that is no object", { request: 1, capability }, "invalid_json"],
    ["no token", { request }, "invalid_capability"],
  ])("answers 400 for %s", async (_, body, error) => {
    expect(await post(body)).toMatchObject({ status: 400, error });
  });

  test("reads a body as an editor saves it", async () => {
    const saved = `\ufeff${JSON.stringify({ request, capability }, null, "\t").replaceAll("\n", "\r\n")}\r\n`;
    expect((await post(saved)).code).toBe("capability_only");
  });

  test("takes a body of 8 MiB, and answers 413 past that, declared or not", async () => {
    const atLimit = JSON.stringify({ request, capability }).padEnd(8 * MIB);
    expect((await post(atLimit)).code).toBe("capability_only");
    expect((await post(new Blob([atLimit]).stream())).code).toBe("capability_only");
    // Only the start is sent: a server that has refused may hang up on a client that goes on.
    const headers = { "content-length": 8 * MIB + 1 };
    const declared = httpRequest(`${server.url}/v1/evaluate`, { method: "POST", headers });
    declared.write("{");
    const [refusal] = await once(declared, "response");
    expect([refusal.statusCode, (await json(refusal)).error]).toEqual([413, "limit_exceeded"]);
    declared.destroy();
    expect(await post(new Blob([atLimit, " "]).stream())).toMatchObject({ status: 413 });
    expect(await post("[".repeat(128))).toMatchObject({ status: 413 });
  });

  test.each(["x-original-uri", "x-original-url", "x-forwarded-uri"])(
    "gives no 2xx to a proxy that asks, by %s, whether to admit another request",
    async (name) => {
      for (const asked of ["/admin", "/admin/v1/evaluate", "https://api.test/admin?/v1/evaluate"])
        expect(await post({ request, capability }, { [name]: asked })).toMatchObject({
          status: 403,
          error: "not_an_authority",
        });
      for (const own of ["/v1/evaluate", "https://gate.test/v1/evaluate?a=1"])
        expect((await post({ request, capability }, { [name]: own })).status).toBe(200);
    },
  );

  test("has no other route", async () => {
    expect((await fetch(`${server.url}/v1/evaluate`)).status).toBe(404);
    expect((await fetch(`${server.url}/v2/evaluate`, { method: "POST" })).status).toBe(404);
  });
});

test.each([
  ["the Worker", startWorker],
  ["the extension", startExtension],
])("%s with no variables denies everything", async (_, start) => {
  const server = await start({});
  const answer = await (await postEvaluate(server.url, { request, capability })).json();
  await server.stop();
  expect(answer.code).toBe("untrusted_issuer");
});

test("a Worker given a private key says so without repeating it", async ({ onTestFinished }) => {
  const jwk = issuer.privateKey.export({ format: "jwk" });
  const worker = await startWorker({ CHIO_TRUSTED_ISSUERS: [jwk] });
  onTestFinished(worker.stop);
  const response = await postEvaluate(worker.url, { request, capability });
  expect(response.status).toBe(500);
  expect(await response.json()).toEqual({
    error: "invalid_configuration",
    message: "CHIO_TRUSTED_ISSUERS[0]: this is a private key; give its public key",
  });
});
