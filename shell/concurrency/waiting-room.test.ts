import { expect, onTestFinished, test, vi } from "vitest";
import { WaitingRoom } from "./waiting-room.ts";

test("an owner has half, keeps its order, and gives up without taking anything", async () => {
  vi.useFakeTimers();
  onTestFinished(vi.useRealTimers);
  const room = new WaitingRoom(4, 1000);
  const log = [];
  for (const name of ["a1", "a2", "a3", "a4", "b1"])
    room.take(name[0], 1).then((isIn) => log.push(isIn ? name : `no ${name}`));
  await vi.advanceTimersByTimeAsync(0);
  expect(log.splice(0)).toEqual(["a1", "a2", "b1"]);
  room.give("b", 1);
  room.give("a", 1);
  await vi.advanceTimersByTimeAsync(1000);
  expect(log).toEqual(["a3", "no a4"]);
  room.give("a", 2);
  expect(await room.take("c", 4)).toBe(true);
});
