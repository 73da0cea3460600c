import { expect, test } from "vitest";
import { isStrictEd25519 } from "./ed25519.ts";

const P = 2n ** 255n - 19n;
const L = 2n ** 252n + 27742317777372353535851937790883648493n;
const ORDER_8 = 2707385501144840649318225287225658788936804267575313519463743609750303402022n;
const SIGN = 2n ** 255n;

const littleEndian = (number) =>
  Buffer.from(number.toString(16).padStart(64, "0"), "hex").reverse().toString("hex");
const isStrict = ({ key = 2n, r = 2n, s = 0n }) =>
  isStrictEd25519(littleEndian(key), littleEndian(r) + littleEndian(s));

test("S is below the group's order", () => {
  expect([0n, L - 1n, L, L + 1n, SIGN].map((s) => isStrict({ s }))).toEqual([
    true,
    true,
    false,
    false,
    false,
  ]);
});

test.each(["key", "r"])("%s is canonical and not of small order, with either sign", (part) => {
  for (const sign of [0n, SIGN]) {
    for (const y of [0n, 1n, ORDER_8, P - ORDER_8, P - 1n, P, P + 1n, SIGN - 1n])
      expect(isStrict({ [part]: y + sign }), `y = ${y}`).toBe(false);
    for (const y of [2n, 0x81n, ORDER_8 - 1n, ORDER_8 + 1n, ORDER_8 ^ 0x80n, P - 2n])
      expect(isStrict({ [part]: y + sign }), `y = ${y}`).toBe(true);
  }
});
