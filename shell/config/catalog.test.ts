import { expect, test } from "vitest";
import { readCatalog } from "./catalog.ts";

const ACTUATOR = { type: "http", url: "https://tool.example" };
const read = (members) => readCatalog({ actuators: { s: { ...ACTUATOR, ...members } } }, "a-b");

test("an actuator has its defaults, and no member that is unset", () => {
  expect(read({ rail_id: null }).actuators.get("s")).toStrictEqual({
    ...ACTUATOR,
    headers: new Map(),
    idempotent: false,
    operations: new Map(),
    timeout_seconds: 30,
  });
});

test.each(["constructor", "prototype", "__proto__"])("%s is an operation like another", (name) => {
  const { operations } = read({ operations: { [name]: { risk: "low" } } }).actuators.get("s");
  expect([...operations]).toEqual([[name, { risk: "low" }]]);
  expect(() => read({ operations: { [name]: {} } })).toThrow(`/operations/${name}/risk`);
  expect(() => read({ [name]: 1 })).toThrow("unknown field");
});

test.each([
  [{ url: undefined }, "missing string at /actuators/s/url"],
  [{ url: null }, "expected object at /actuators/s/url"],
  [{ idempotent: null }, "expected boolean at /actuators/s/idempotent"],
  [{ operations: null }, "expected object at /actuators/s/operations"],
  [{ timeout_seconds: 601 }, "expected integer from 1 to 600 at /actuators/s/timeout_seconds"],
  [{ headers: { a: "Bearer sécret" } }, "expected header value at /actuators/s/headers/a"],
  [{ headers: { "a b": "c" } }, "expected header name at /actuators/s/headers/a b"],
  [
    { url: { secret: "A__URL" } },
    "expected name that starts with A_B__ at /actuators/s/url/secret",
  ],
  [
    { operations: { o: { risk: "low", amount: { field: "n" } } } },
    "missing currency or currency_field at /actuators/s/operations/o/amount",
  ],
])("the error for %j gives the cause and the place, and no value", (members, message) => {
  expect(() => read(members)).toThrow(expect.objectContaining({ message }));
});
