// The contract of Chio's own Lambda extension.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { findOnPath } from "../support/install-chromium.ts";
import { startExtension } from "../support/lambda.ts";
import {
  canonical,
  constraint,
  grant,
  issuer,
  mint,
  mintGrants,
  stranger,
} from "../support/tokens.ts";
import { postEvaluate, variablesFor } from "../support/worker.ts";

const capability = mintGrants(grant([constraint("path_prefix", "/w")]));
const request = { tool_server: "s", tool_name: "t", arguments: { path: "/w/a" } };

let extension;
beforeAll(async () => {
  const stored = { kept: mint({ id: "kept", expires_at: 2n ** 64n - 1n }), mislaid: capability };
  extension = await startExtension({
    ...variablesFor({ trustedIssuers: [issuer.hex] }),
    CHIO_CAPABILITY_TOKENS_JSON: canonical(stored),
  });
});
afterAll(() => extension.stop());

async function post(members, headers) {
  const response = await postEvaluate(extension.url, { ...request, ...members }, headers);
  return { status: response.status, ...(await response.json()) };
}

test("answers with the wire verdict and Chio's members", async () => {
  const answer = await post({ capability, metadata: { trace: 1 }, scope: "unused" });
  expect(answer).toMatchObject({
    status: 200,
    receipt_id: expect.stringMatching(
      /^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/,
    ),
    decision: "pending_approval",
    verdict: "pending_approval",
    authorized: false,
    authoritative: false,
    receipt_kind: "trace_observation",
    boundary_class: "detect_only",
    metadata: { trace: 1 },
    capability_id: "token",
    tool_server: "s",
    tool_name: "t",
    unenforced: ["revocation", "possession"],
  });
  const unixMs = Number.parseInt(answer.receipt_id.slice(0, 13).replace("-", ""), 16);
  expect(Math.floor(unixMs / 1000)).toBe(answer.timestamp);
});

test("finds the token by id or in the header, and the arguments under parameters", async () => {
  for (const answer of [
    await post({ capability_id: "kept" }),
    await post({}, { "x-chio-capability": canonical(capability) }),
    await post({ capability, arguments: undefined, parameters: request.arguments }),
  ])
    expect(answer.decision).toBe("pending_approval");
});

test.each([
  [{ tool_server: undefined }, "missing tool_server"],
  [{ tool_name: "" }, "missing tool_name"],
  [{ capability: { id: 1 } }, "invalid capability token: "],
  [{ capability: null, capability_id: "__proto__" }, "unknown capability_id __proto__"],
  [{ capability: null, capability_id: "mislaid" }, "capability_id does not match"],
  [{ capability_id: "kept" }, "capability_id does not match"],
  [{ agent_id: stranger.hex }, "does not match capability subject"],
  [{ arguments: { path: "/etc" } }, "not in capability scope"],
  [{ capability: mint({}, stranger), trusted_issuers: [stranger.hex] }, "not a trusted CA"],
])("denies case %#", async (members, reason) => {
  expect(await post({ capability, ...members })).toMatchObject({
    status: 200,
    decision: "deny",
    verdict: "deny",
    metadata: null,
    reason: expect.stringContaining(reason),
  });
});

test.each([
  [{ tool_name: null }, {}, "invalid_json"],
  [{ parameters: {} }, {}, "invalid_json"],
  [{ approval_token: {} }, {}, "unsupported_authorization_extension"],
  [{}, { "x-chio-capability": "{" }, "invalid_capability"],
])("answers 400 to %j with the headers %j", async (members, headers, error) => {
  expect(await post(members, headers)).toMatchObject({ status: 400, error });
});

test.skipIf(!findOnPath("python3"))(
  "the Python example runs only what the token covers",
  async () => {
    const script = "import app, json, sys; print(app.handler(json.loads(sys.argv[1]), None))";
    const env = { PATH: process.env.PATH, CHIO_EXTENSION_ADDR: extension.address };
    const invoke = (path, limit) => {
      const fields = { server_id: "files", tool_name: "read", ...limit };
      const token = canonical(mintGrants(grant([constraint("path_prefix", "/w")], fields)));
      const event = JSON.stringify({ capability: token, arguments: { path } });
      return promisify(execFile)("python3", ["-Bc", script, event], {
        cwd: "examples/lambda/python",
        env,
      });
    };
    expect((await invoke("/w/a")).stdout).toContain("/w/a");
    await expect(invoke("/etc")).rejects.toThrow("not in capability scope");
    await expect(invoke("/w/a", { max_invocations: 1 })).rejects.toThrow("not approved");
  },
);
