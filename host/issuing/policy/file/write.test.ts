import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalize } from "#core";
import { forAll, textOf } from "../../../../e2e/support/random.ts";
import { compilePolicy } from "../compile.ts";
import { readPolicyFile } from "./policy-file.ts";
import { writePolicy } from "./write.ts";

const PIECES = [
  ..."a1.-_/\\'\"#&!|>%@`?:[]{}~“– \t\n\r\0\u001b\u0085\u00a0\u2028\u202e\ufeff\ufffd\uffff😀",
  ...[
    "null",
    "//",
    "True",
    "010",
    "1e3",
    ".inf",
    "<<",
    "__proto__",
    "---",
    "...",
    "C:\\",
    ": ",
    " #",
    "```",
  ],
];
const text = textOf(PIECES, 4);
const name = text.filter((each) => each !== "" && each === each.trim() && !/[;|]/.test(each));
const scalar = fc.oneof(
  fc.tuple(text, fc.constantFrom("", "*", ",")).map((parts) => parts.join("")),
  fc.double({ min: -1e15, max: 1e15, noNaN: true }),
  fc.bigInt({ min: -(2n ** 63n), max: 2n ** 64n - 1n }),
  fc.constantFrom(true, null),
);
const mapOf = (rule) => fc.array(fc.tuple(text, rule), { maxLength: 3 }).map(Object.fromEntries);
const leaf = fc.oneof(
  name.filter((each) => !each.includes(">")),
  scalar.map((is) => ({ is })),
  fc.constantFrom({}, { host: "münchen.example" }),
);
const terms = fc.record(
  {
    arguments: fc.oneof(
      fc.constant("any"),
      mapOf(
        fc.oneof(
          leaf,
          mapOf(leaf).map((members) => ({ members })),
        ),
      ),
    ),
    ask: fc.boolean(),
    max_invocations: fc.integer({ min: 1 }),
    max_total_cost: fc.record({ units: fc.constant(2n ** 64n - 1n), currency: name }),
    constraints: fc.tuple(fc.record({ type: fc.constant("custom"), value: fc.tuple(name, text) })),
  },
  { requiredKeys: [] },
);
const entry = fc
  .tuple(
    fc.oneof(fc.constant("*"), fc.array(name, { minLength: 1, maxLength: 2 })),
    fc.oneof(terms, fc.constant({ deny: true })),
  )
  .map(([tools, rest]) => [{ tools, ...rest }]);
const policies = fc.record(
  {
    servers: fc
      .array(fc.tuple(name, entry), { minLength: 1, maxLength: 3 })
      .map(Object.fromEntries),
    resources: name,
    prompts: name,
    delegable: fc.boolean(),
  },
  { requiredKeys: ["servers"] },
);

test("the scope of any policy is written as text that reads back to it", () =>
  forAll(
    policies,
    (policy) => {
      const { scope } = compilePolicy(policy);
      const written = writePolicy(scope);
      expect(written).toEqual({ text: expect.not.stringMatching(/(?!\n)[\p{Cc}\u202e]/u) });
      expect(canonicalize(readPolicyFile(written.text).scope)).toBe(canonicalize(scope));
    },
    1000,
  ));

const grant = { server_id: "s", tool_name: "t", operations: ["invoke"] };

test.each([
  [[grant, { ...grant, tool_name: "u", operations: ["invoke", "delegate"] }], "other operations"],
  [[{ ...grant, operations: ["read_result"] }], "other operations"],
  [[{ ...grant, arguments: { a: "x*" } }], "a bare string is no pattern"],
  [[grant, { ...grant, ask: true }], "escape the ask"],
])("a scope that no policy says gets no text: %j", (grants, obstacle) =>
  expect(writePolicy({ grants })).toEqual({ obstacle: expect.stringContaining(obstacle) }),
);
