import * as v from "valibot";
import { expect, test } from "vitest";
import { InputError, Money } from "#core";
import { fromShape, integer, list, matching, optional, parse, record, text } from "./schema.ts";

const Settings = record({
  name: text,
  secret: optional(matching(/^.{8}/, "at least 8 characters")),
  retries: v.optional(integer(0, 5), 2),
  prices: v.optional(list(fromShape(Money))),
});

test("defaults are filled in, and null is unset", () => {
  expect(parse(Settings, { name: "a", secret: null })).toEqual({ name: "a", retries: 2 });
});

test.each([
  [[], "expected object"],
  [{}, "missing string at /name"],
  [{ nmae: "a" }, 'unknown field "nmae"'],
  [{ name: "a", toString: 1 }, 'unknown field "toString"'],
  [{ name: "a", secret: "hunter2" }, "expected at least 8 characters at /secret"],
  [{ name: "a", retries: null }, "expected integer from 0 to 5 at /retries"],
  [{ name: "a", retries: 1.5 }, "expected integer from 0 to 5 at /retries"],
  [{ name: "a", prices: [{ units: 1 }] }, "missing string at /prices/0/currency"],
])("%j is refused by its cause and place, without its value", (value, message) => {
  expect(() => parse(Settings, value)).toThrow(new InputError(message));
});
