// Each rule at its edges. The cause is checked, so that no rule can hide behind another.

import { describe, expect, test } from "vitest";
import { call, constraint, grant } from "../../../e2e/support/tokens.ts";
import { matchScope } from "../match.ts";

const PASSES = undefined;

function causeOf(type, value, args) {
  const scope = { grants: [grant([constraint(type, value)])] };
  const { matches, rejections } = matchScope(scope, call(args));
  expect(matches.length + rejections.length).toBe(1);
  return rejections[0] && (rejections[0].miss.cause ?? "unnamed");
}

describe("keys", () => {
  test.each(["path", "filePath", "file", "dir", "directory", "root", "cwd"])(
    "%s is a path",
    (key) => {
      expect(causeOf("path_prefix", "/w", { a: "/w/a", [key]: "x" })).toBe("path_outside_prefix");
    },
  );

  test.each(["url", "urls", "uri", "host", "hostname", "domain", "endpoint"])(
    "%s is a host",
    (key) => {
      expect(causeOf("domain_exact", "ok.test", { a: "ok.test", [key]: "x" })).toBe(
        "host_unreadable",
      );
    },
  );

  test.each([
    [
      "audience_allowlist",
      "recipient recipients audience to channel channels",
      "cc bcc channel_id recipientſ",
    ],
    ["memory_store_allowlist", "store memory_store collection namespace", "collection_name ſtore"],
  ])("%s reads %s, and also %s", (type, chios, added) => {
    const causes = (key) =>
      ["a", "b", [], ["a", 1]].map((name) => causeOf(type, ["a"], { [key]: name }));
    const malformed = "not_a_list_of_names";
    for (const key of chios.split(" "))
      expect(causes(key), key).toEqual([PASSES, "name_not_allowed", malformed, malformed]);
    for (const key of added.split(" "))
      expect(causes(key), key).toEqual([PASSES, "name_not_allowed", "no_name", malformed]);
  });
});

test.each([
  ["..", { path: "/etc" }, "path_outside_prefix"],
  ["..", { path: ".." }, "path_outside_prefix"],
  ["a", { path: "a/.." }, "path_outside_prefix"],
  ["/w", { paths: ["/a", "/w/a"] }, "path_outside_prefix"],
  ["/w", { paths: ["/x", "/w/a"] }, "path_outside_prefix"],
  [".", { path: "%2e%2e/a" }, "parent_segment"],
  ["/w", { path: "/w/%2e%2e" }, "parent_segment"],
  ["/w", { path: "/w/a\0" }, "control_character"],
  ["/w", { path: "//w/a" }, "network_path"],
  ["//w", { path: "/w/a" }, "network_path"],
  ["/w", { path: "/w\\a" }, "foreign_separator"],
  [".", { path: "~/a" }, "path_anchored_elsewhere"],
  [".", { path: "%2fetc" }, "path_anchored_elsewhere"],
  ["/w", { path: "/w/profile:a" }, PASSES],
  ["/w", { path: "/w/a%2fb", "a/b": 1 }, PASSES],
])("path_prefix %s on %j: %s", (prefix, args, cause) =>
  expect(causeOf("path_prefix", prefix, args)).toBe(cause),
);

test.each([
  ["ok.test ", PASSES],
  [["ok.test", "://evil.test"], "host_not_allowed"],
  ["/a@ok.test", "no_host"],
  [{ a: "ok.test", url: "evil/a" }, "host_unreadable"],
  [["ok.test", "HTTP:evil"], "host_unreadable"],
  [["ok.test", "/ /evil"], PASSES],
  [["ok.test", "h t\ttp:evil"], PASSES],
  ["https://ok.test/ HTTP:evil", "second_url"],
  ["https://ok.test/\n", "control_character"],
  ["1a://ok.test", "ambiguous_host"],
  ["http:a@ok.test", "ambiguous_host"],
  [" ok.test", "ambiguous_host"],
  ["ok.test:,", "ambiguous_host"],
  ["a@b@ok.test", "ambiguous_host"],
  ["https://ok.test/ https://evil.test", "second_url"],
])("domain_exact on %j: %s", (args, cause) =>
  expect(causeOf("domain_exact", "ok.test", args)).toBe(cause),
);

test.each([
  ["ab", "ab", PASSES],
  ["ab", "b", "host_not_allowed"],
  ["ab", "ab.ok.test.ab", "host_not_allowed"],
  ["a**b", "axb", PASSES],
  ["ab*b", "ab", "host_not_allowed"],
  ["a*b*c", "abc", PASSES],
  ["a*b*c", "axc", "host_not_allowed"],
  ["a*b*b", "ab", "host_not_allowed"],
  ["*b*b*", "bb", PASSES],
  ["*b*b*", "ab", "host_not_allowed"],
  ["a*", "a.ab", "glob_spans_labels"],
  ["*.a*", "x.a.b", "glob_spans_labels"],
  ["\u212a", "k", "host_not_allowed"],
])("domain_glob %s.ok.test on %s.ok.test: %s", (glob, host, cause) =>
  expect(causeOf("domain_glob", `${glob}.ok.test`, `${host}.ok.test`)).toBe(cause),
);

test.each(["domain_exact", "domain_glob"])("each %s of a scope is tried on its own", (type) => {
  const grants = ["ok.test", "other.test"].map((host) => grant([constraint(type, host)]));
  expect(matchScope({ grants }, call("ok.test")).matches).toEqual([0]);
});

test("a glob reaches to the end of the host", () => {
  expect(causeOf("domain_glob", "*.ok.test", "a.ok.test.evil.test")).toBe("host_not_allowed");
});

test("domain_exact has no wildcard", () => {
  expect(causeOf("domain_exact", "*.ok.test", "a.ok.test")).toBe("host_not_allowed");
});

test.each([
  ["max_length", 3, ["aaaa", "aaa"], "string_too_long"],
  ["max_length", 5, ["aaaaa", "€€"], "string_too_long"],
  ["memory_store_allowlist", ["a"], { store: "a", other: "b" }, PASSES],
  ["max_args_size", 1, {}, "arguments_too_large"],
  ["custom", ["env", "dev"], { env: "prod" }, "member_missing"],
  ["custom", ["env", "dev"], { ENV: "prod", env: "dev" }, "member_differs"],
  ["custom", ["env", "dev"], { x: { env: "dev" } }, "member_nested"],
  ["custom", ["env", "dev"], { x: { env: "dev" }, env: "dev", y: [{ env: "dev" }] }, PASSES],
])("%s %j on %j: %s", (type, value, args, cause) => expect(causeOf(type, value, args)).toBe(cause));
