import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { LineLog } from "./log.ts";

test("lines that nobody reads are dropped, and counted once somebody does", async () => {
  const output = new PassThrough();
  let dropped = 0;
  const { log } = Object.assign(new LineLog(output), { onDropped: () => dropped++ });
  for (let round = 0; round < 4; round++) {
    for (let line = 0; line < 5000; line++) log({ message: "x".repeat(1000) });
    await sleep(30);
  }
  expect(output.writableLength).toBeLessThan(9 * 2 ** 20);
  const read = text(output);
  await expect.poll(() => output.writableLength).toBe(0);
  output.end();
  const lines = (await read).trim().split("\n");
  expect(JSON.parse(lines.at(-1))).toEqual({
    event: "capgate.log_dropped",
    lines: 20_000 - (lines.length - 1),
  });
  expect(dropped).toBe(20_000 - (lines.length - 1));
});
