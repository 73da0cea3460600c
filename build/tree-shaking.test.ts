import { expect, test } from "vitest";
import { bundleWhole } from "./bundles.ts";

const bundleOf = (names) =>
  bundleWhole("", {
    entryPoints: [],
    stdin: { contents: `export { ${names} } from "./dist/browser.js";`, resolveDir: "." },
  });

test.each([
  ["receipt_kind", "verifyReceipt"],
  ["audit_path", "verifyInclusion"],
  ["payloadCanonicalBytes", "verifyPassport"],
  ["normalizedParentScope: canonicalize", "delegate"],
])("%s is in a bundle only with %s", async (mark, name) => {
  expect(await bundleOf("createKernel")).not.toContain(mark);
  expect(await bundleOf(name)).toContain(mark);
});
