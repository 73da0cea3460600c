import { evaluate, verify_capability, verify_capability_with_context } from "capgate/chio";
import { expect, test } from "vitest";
import {
  agent,
  call,
  canonical,
  delegable,
  grant,
  issuer,
  mintHeld,
  mintOwn,
} from "../support/tokens.ts";

const trusted_issuers_hex = [issuer.hex];
const ruled = mintOwn([delegable([], { arguments: { path: { under: "/w" } } })]);
const child = mintHeld(ruled, [grant()], { subject: agent.hex });
const denying = mintOwn([grant([], { tool_name: "*" }), grant([], { operations: [] })]);

test.each([ruled, child, denying])(
  "no scope is handed out that Chio would read as wider: %#",
  (token) => {
    const refusal = expect.objectContaining({
      code: "capability_verification_failed",
      message: expect.stringContaining("use evaluate"),
    });
    expect(() => verify_capability(canonical(token), issuer.hex)).toThrow(refusal);
    expect(() => verify_capability_with_context(canonical({ token, trusted_issuers_hex }))).toThrow(
      refusal,
    );
  },
);

test("evaluate applies the rules of the whole chain", () => {
  const codeOf = (path) => {
    const request = call({ path }, { request_id: "r", agent_id: agent.hex });
    return evaluate(canonical({ request, capability: child, trusted_issuers_hex })).code;
  };
  expect(["/w/a", "/etc/a"].map(codeOf)).toEqual(["capability_only", "out_of_scope"]);
});
