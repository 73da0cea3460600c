import { test } from "vitest";
import { CONTROLS, expectToSort, NOT_STRINGS } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("a path is the folder or lies in it, segment by segment", () => {
  expectToSort(
    ruleTest({ under: ["/work/site", "/tmp/"] }),
    ["/work/site", "/work/site/", "/work/site/a b/c", "/work//./site/a", "/./tmp/..data", "/tmp"],
    ["/work", "/work/site2", "/work/sit", "/work/x/site", "/work/.site", "/", "", ...NOT_STRINGS],
  );
  expectToSort(ruleTest({ under: [] }), [], ["/", "a"]);
});

test("a path fails if it climbs, even back inside, or has a control", () => {
  const withControls = [...CONTROLS, "\ud800"].map((control) => `/w/a${control}`);
  expectToSort(
    ruleTest({ under: "/w" }),
    ["/w/a*?", "/w/100%", "/w/é"],
    ["/w/..", "/w/a/../b", "/w/%2e%2e/etc", "/w/‥/etc", "/w/.. ", ...withControls],
  );
});

test("so does one with no ASCII letter in it", () => {
  expectToSort(ruleTest({ under: ".", except: "a" }), ["é"], ["é\n", "é／‥", "é*"]);
});

test("with except, a path has no wildcard", () => {
  const holds = ruleTest({ under: "/w", except: ".env" });
  expectToSort(holds, ["/w/a~1", '/w/<a>"'], ["/w/.en?", "/w/*", "/w/a/.e*"]);
});

test("with except, a path that Windows may read has no short name", () => {
  expectToSort(
    ruleTest({ under: ".", except: ".git" }),
    ["a~", "a~b", "a<b"],
    ["GIT~1/a", "a*", "a?"],
  );
  expectToSort(
    ruleTest({ under: "C:\\w", except: ".git" }),
    ["C:\\w\\a~b"],
    ["GIT~1", ".gi?", "*", ".gi>", ".g<", '"git'].map((name) => `C:\\w\\${name}`),
  );
  expectToSort(ruleTest({ under: "C:\\w" }), ["C:\\w\\GIT~1"], []);
});

test("a path may end at a decoded U+0000", () => {
  const climbing = [
    "/w/..%00",
    "/w/..%2500.txt",
    "/w/..%25%30%30",
    "/w/..%0%30",
    "/w/a%2500/..%00",
  ];
  const refused = [...climbing, "/w/.env%00", "/w/.env%00.txt"];
  expectToSort(ruleTest({ under: "/w", except: ".env" }), ["/w/a%00..", "/w/100%001"], refused);
});

test("a device's name is refused in a path that is all capitals", () => {
  expectToSort(ruleTest({ under: ".\\" }), ["NULL"], ["NUL", "CON"]);
});
