import { expect, test } from "vitest";
import { SignatureClaim } from "./claim.ts";
import { normalizePublicKey, normalizeSignature } from "./keys.ts";

const ed = "ab".repeat(32);
const p256 = `04${"ab".repeat(64)}`;
const quantum = "cd".repeat(1952);

test.each([
  [`0x${ed.toUpperCase()}`, ed],
  [`p256:0x${p256.toUpperCase()}`, `p256:${p256}`],
  [
    `hybrid:p256:0x${p256}:${quantum.toUpperCase()}:p256+mldsa65`,
    `hybrid:p256:${p256}:${quantum}:p256+mldsa65`,
  ],
])("normalises key %#", (key, normal) => expect(normalizePublicKey(key)).toBe(normal));

test.each([
  `0X${ed}`,
  `0x0x${ed}`,
  `${ed}\n`,
  ed.slice(1),
  `${ed.slice(1)}g`,
  `P256:${p256}`,
  `p384:${p256}`,
  `p256:02${p256.slice(2)}`,
  `hybrid:${ed}:0x${quantum}:ed25519+mldsa65`,
  `hybrid:${ed}:${quantum}:p256+mldsa65`,
  `hybrid:${ed}:cd:ed25519+mldsa65`,
  `hybrid:hybrid:${ed}:${quantum}:ed25519+mldsa65:${quantum}:ed25519+mldsa65`,
  `hybrid:${ed}:${quantum}:ed25519+mldsa65x`,
  `hybrid:hybrid:${ed}:${quantum}:ed25519+mldsa65`,
  "hybrid:",
])("refuses key %#", (key) => expect(normalizePublicKey(key)).toBeUndefined());

test("an ECDSA signature need only be hex", () => {
  expect(["p256:", "p384:AB", "p256:a", ed].map(normalizeSignature)).toEqual([
    "p256:",
    "p384:ab",
    undefined,
    undefined,
  ]);
});

test("a hybrid needs both halves, and only `true` is a yes", () => {
  const key = `hybrid:p256:${p256}:${quantum}:p256+mldsa65`;
  const signature = `hybrid:p256:30:${"ef".repeat(3309)}:p256+mldsa65`;
  const holds = (verify, given = signature) =>
    new SignatureClaim(key, given, () => "m").holds({ verify });
  expect(holds(() => true)).toBe(true);
  expect(holds(({ algorithm }) => algorithm === "p256")).toBe(false);
  expect(holds(({ algorithm }) => algorithm === "mldsa65")).toBe(false);
  expect(holds(() => true, "p256:30")).toBe(false);
  expect(holds(async () => false)).toBe(false);
});
