import { expect, test } from "vitest";
import { KeyedMutex } from "../concurrency/keyed-mutex.ts";
import { checkLoad } from "./recheck.ts";

test("the 1,025th request that is being decided is denied, until others have finished", async () => {
  const locks = new KeyedMutex();
  let finish;
  const held = new Promise((resolve) => {
    finish = resolve;
  });
  const waiting = Array.from({ length: 1023 }, (_, id) => locks.run(`${id}`, () => held));
  const admit = () => locks.run("one more", () => checkLoad(locks));
  await expect(admit()).resolves.toBeUndefined();

  waiting.push(locks.run("the last", () => held));
  await expect(admit()).rejects.toThrow("shell unavailable: overload");
  finish();
  await Promise.all(waiting);
  await expect(admit()).resolves.toBeUndefined();
});
