import { expect, test } from "vitest";
import { hiding } from "./secrets.ts";

test("a line loses each secret, and the host of one that is a URL", () => {
  const censor = hiding(["https://k3y.hooks.example/a\n", "Bearer $&abc", "1"]);
  expect(censor("1: https://k3y.hooks.example/a, host = k3y.hooks.example, Bearer $&abc")).toBe(
    "1: [secret], host = [secret], [secret]",
  );
});
