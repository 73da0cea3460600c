import { describe, expect, test } from "vitest";
import { canonical, constraint, grant, issuer, mintGrants } from "../support/tokens.ts";
import { openFirefox, usePage } from "./browsers.ts";
import { DENO_AND_BUN } from "./servers.ts";

const token = canonical(mintGrants(grant([constraint("path_prefix", "/workspace")])));

test.each(DENO_AND_BUN)(
  "a gate in %s runs only what is covered and authorized",
  async (_, call) => {
    const request = (path, credentials = { "x-chio-capability": token }) => ({
      headers: { "content-type": "application/json", ...credentials },
      body: JSON.stringify({ path }),
    });
    const { answers, reached } = await call("e2e/portability/guests/gate.js", {
      trustedIssuers: [issuer.hex],
      requests: [
        request("/workspace/a"),
        request("/workspace/declined"),
        request("/etc/passwd"),
        request("/workspace/a", { "x-chio-capability": token.replace('"token"', '"other"') }),
        request("/workspace/a", {}),
      ],
    });
    expect(answers).toMatchObject([
      { status: 200, ran: true },
      { status: 403, verdict: "pending_approval" },
      { status: 403, code: "out_of_scope" },
      { status: 403, code: "invalid_signature" },
      { status: 401, verdict: "deny" },
    ]);
    expect(reached).toEqual([{ body: '{"path":"/workspace/a"}', token: null }]);
  },
);

describe("the inspector in Firefox", () => {
  const page = usePage(openFirefox, {}, "/inspector/");
  const sees = (selector, words) =>
    expect
      .poll(() => page().$eval(selector, (element) => element.textContent), { timeout: 20_000 })
      .toContain(words);

  test("shows its example, denies a typed call, and keeps it in the history", async () => {
    await sees("#verdict", "Covered by the token, not authorized");
    await page().type("#tool", "other");
    await page().click("#question [type=submit]");
    await sees("#verdict", "out_of_scope");
    await page().click("#history-tab");
    await sees("#entries", "out_of_scope");
  });
});
