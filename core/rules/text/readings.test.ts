import { test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

const doesNotClimb = ruleTest({ like: "**" });

test("a segment climbs if it is two dots, and then only dots and white space, or ?, # or ;", () => {
  const climbing = ["..", "...", ".. .", " ..", "\t..\n", "..?a", "..#a", "..;a"];
  const others = [".", "..data", "main..HEAD", "a..", ". .", ".. a"];
  for (const separator of "/\\")
    expectToSort(
      (segment) => doesNotClimb(`a${separator}${segment}${separator}b`),
      others,
      climbing,
    );
});

test("it is read decoded once and twice, and folded", () => {
  expectToSort(
    doesNotClimb,
    ["%25252e%25252e", "%2", "%zz%ff", "%c0%ae%c0%ae"],
    ["%2e%2E", ".%252e", "a%2f..", "%zz/%ff/%2e.", "．．", "‥", ".\u200b.", "a／..", "%ef%bc%8e."],
  );
});
