import { createKernel, downloadDiagnostic } from "capgate/browser";
import { expect, test, vi } from "vitest";

const kernel = createKernel({ trustedIssuers: [] });
const call = { server_id: "../a b", tool_name: `\u202e<${"x".repeat(300)}`, arguments: {} };

test.for([
  [false, ".json"],
  [true, "-credential.json"],
])("with inputs %s, the file is the diagnostic under a safe name", async ([includeInputs, end]) => {
  const click = vi.spyOn(HTMLAnchorElement.prototype, "click").mockImplementation(() => {});
  const explained = await kernel.explain("x", call, { includeInputs });
  const diagnostic = { ...explained, now: 1_800_000_000 };
  const name = downloadDiagnostic(diagnostic);
  expect(name).toBe(`capgate-a_b-${"x".repeat(38)}-malformed_token-20270115T080000Z${end}`);
  const link = click.mock.contexts.at(-1);
  expect(link.download).toBe(name);
  expect(await (await fetch(link.href)).json()).toEqual(diagnostic);
});

test("a promise that was not awaited is refused", () => {
  expect(() => downloadDiagnostic(kernel.explain("x", call))).toThrow(/await kernel.explain/);
});
