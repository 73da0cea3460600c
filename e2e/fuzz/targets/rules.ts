// The first line of an input is a rule, and the rest is a value.

import assert from "node:assert/strict";
import { posix, win32 } from "node:path";
import { canonicalize, KEYWORDS, parseJson, ruleTest } from "#core";
import { JSON_WORDS, unlessRefused } from "../oracles.ts";

export const seeds = [
  [{ is: ["a", 1, null] }, "1.0"],
  [{ min: -1.5, max: 1e21 }, "20.25"],
  [{ like: "a/**/b*", not_like: "*ß", max_length: 20 }, "a/x/y/bc"],
  [{ under: ["/w", "/w/a"], except: ["*.key", "!a.key", "/b/**/c/"] }, "/w/a/%61.key"],
  [{ under: "/w" }, "/w/a/b"],
  [{ under: "." }, "./a/b"],
  [{ under: "C:\\w" }, "c:/W\\a"],
  [{ under: "\\\\nas\\w" }, "//nas/w/a"],
  [{ url: "https://a.test/v1" }, "https://a.test:443/v1/a?b#c"],
  [{ url: ["http://[::1]:*", "file:///w"] }, "file:///w/a"],
  [{ host: ["*", "*.a.test", "192.0.2.0/24", "2001:db8::/32"] }, "2001:db8::192.0.2.1"],
  [{ email: ["*@a.test", "b@c.test"] }, '"A, B" <a@a.test>; b@c.test'],
  [{ command: "git l* ...", flags: "--a=*", operands: { under: "." } }, `git log --a='b c' "d"~`],
  [{ each: { any_of: [1, { like: "a*" }] }, max_items: 3, optional: true }, '[1,"ab"]'],
  [{ members: { a_b: 1, "*": {} }, keys: { max_length: 3 } }, '{"a_b":1,"c":[]}'],
].map(([rule, value]) => `${JSON.stringify(rule)}\n${value}`);

export const words = [
  ...JSON_WORDS,
  ...KEYWORDS.map((keyword) => `"${keyword}":`),
  ..."** .. /../ %2e %252e %2f %5c ． ／ ‥ \u200b \u0301 \ufdfa :// :: @ ~1 ... NUL =?".split(" "),
];

/** A tool's own reading of a value, for the fixed rules that every value is also tried on. */
const READERS = [
  [{ under: "/w" }, (path) => isInside(posix, "/w", path, "/")],
  [{ under: "." }, (path) => isInside(posix, "/here", path)],
  [{ under: "C:\\w" }, (path) => isInside(win32, "C:\\w", path, "D:\\")],
  [{ under: "\\\\nas\\w" }, (path) => isInside(win32, "\\\\nas\\w", path, "D:\\")],
  [{ under: ".\\" }, (path) => isInside(win32, "C:\\here", path)],
  [
    { url: "https://a.test/v1" },
    (url) => /^https:\/\/a\.test\.?\/v1(?:[/?#]|$)/.test(new URL(url)),
  ],
].map(([rule, agrees]) => ({ rule, holds: ruleTest(rule), agrees }));

export function fuzz(data) {
  const [line, ...lines] = data.toString().split("\n");
  const text = lines.join("\n");
  for (const { rule, holds, agrees } of READERS)
    if (holds(text)) assert.ok(agrees(text), JSON.stringify(rule));

  const rule = unlessRefused(() => parseJson(line));
  const holds = unlessRefused(() => ruleTest(rule));
  if (holds === undefined) return;
  const asSigned = ruleTest(parseJson(canonicalize(rule)));
  const forItems = unlessRefused(() => ruleTest({ each: { any_of: [rule] } }));
  for (const value of [text, unlessRefused(() => parseJson(text)) ?? null]) {
    const passes = unlessRefused(() => holds(value));
    if (passes === undefined) continue;
    assert.equal(holds(value), passes);
    assert.equal(asSigned(value), passes);
    assert.equal(unlessRefused(() => forItems?.([value])) ?? passes, passes);
  }
}

function isInside(system, folder, path, here = folder) {
  const way = system.relative(folder, system.resolve(here, path));
  return !system.isAbsolute(way) && way.split(system.sep)[0] !== "..";
}
