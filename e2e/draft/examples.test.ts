import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { workplace } from "./support.ts";

const { capgate } = workplace();

test.each(readdirSync("examples/policies"))("the tests of %s hold", async (name) => {
  expect(await capgate(["test", resolve("examples/policies", name)])).toEqual({
    status: 0,
    stdout: expect.stringMatching(/^(\d+) of \1 tests hold\n$/),
    stderr: "",
  });
});
