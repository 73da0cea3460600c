import { expect, test } from "vitest";
import { Turns } from "../turns.ts";
import { checkLoad } from "./standing.ts";

// Only the build says what this stands for.

test("the 1,025th request that is being decided is denied, until others have finished", async () => {
  const turns = new Turns();
  let finish;
  const held = new Promise((resolve) => {
    finish = resolve;
  });
  const waiting = Array.from({ length: 1023 }, (_, id) => turns.take(`${id}`, () => held));
  const admit = () => turns.take("one more", () => checkLoad({ turns }));
  await expect(admit()).resolves.toBeUndefined();

  waiting.push(turns.take("the last", () => held));
  await expect(admit()).rejects.toThrow("shell unavailable: overload");
  finish();
  await Promise.all(waiting);
  await expect(admit()).resolves.toBeUndefined();
});
