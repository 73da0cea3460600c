// What is said to be evident of two maps has to hold for every call, by the evaluator's word.

import fc from "fast-check";
import { expect, test } from "vitest";
import { ruleTest } from "#core";
import { forAll } from "../../../e2e/support/random.ts";
import { areMapsDisjoint } from "./disjoint.ts";
import { isMapWithin } from "./within.ts";

const some = (...items) => fc.shuffledSubarray(items, { minLength: 1, maxLength: 2 });
const one = fc.constantFrom;
const words = (text) => text.split(" ");
const keywords = (members, ...requiredKeys) =>
  fc.record(members, { requiredKeys, noNullPrototype: true });
const paths = (...levels) =>
  levels.reduce((all, names) =>
    all.concat(all.flatMap((path) => names.map((name) => `${path}/${name}`))),
  );

/** Rules of one kind, with values that tell them apart. */
const KINDS = {
  numbers: [
    keywords({
      min: one(-1, 0, 1, 5),
      max: one(-1, 0, 1, 5),
      is: some(1, 5, "1", null),
      max_length: one(1, 2),
    }),
    [-2, -1, 0, 0.5, 1, 2, 5, 6, "1", "5", "-1", "0.5", "x"],
  ],
  text: [
    keywords({
      like: some(...words("a ab a* a** *b **b * ** a/* -* A* b*")),
      not_like: some(...words("a a* *b b* a/* A -*")),
    }),
    words("a b ab ba aab A Ab B a/ a/b a/b/b b/b -a -b a/.. c"),
  ],
  paths: [
    keywords(
      {
        under: some(...words("/ /w /w/a /w/a/b /w/b")),
        except: fc.shuffledSubarray(words("a b /a /b a/b a/* !a !b !a/ **/b"), {
          minLength: 1,
          maxLength: 3,
        }),
      },
      "under",
    ),
    paths(["/w", "/a", "/b"], words("a b c A"), words("a b *"), words("a b")),
  ],
  "relative paths": [
    keywords(
      {
        under: some(...words(". a A a/b .\\ .\\a .\\A a\\b C:\\a c:/a/b")),
        except: some("b", "/a"),
      },
      "under",
    ),
    paths(words(". a A b a\\b C:\\a c:/A"), words("a b nul"), words("b")),
  ],
  urls: [
    keywords(
      {
        url: some(
          ...words(
            "https://* https://*.x.com https://a.x.com https://x.com https://x.com/a https://x.com/a/b https://x.com:* https://x.com:443 https://x.com:8 http://x.com",
          ),
        ),
      },
      "url",
    ),
    paths(
      words(
        "https://x.com https://a.x.com https://b.a.x.com https://y.org https://x.com:8 https://x.com:9 https://x.com:443 http://x.com",
      ),
      words("a b"),
      words("b"),
    ),
  ],
  hosts: [
    keywords(
      {
        host: some(
          ...words(
            "* *.com *.x.com x.com a.x.com *.internal 192.0.2.0/24 192.0.2.0/28 192.0.2.16/28 192.0.2.0 2001:db8::/32",
          ),
        ),
      },
      "host",
    ),
    words(
      "x.com a.x.com b.x.com y.org a.internal 192.0.2.0 192.0.2.1 192.0.2.17 192.0.2.99 2001:db8::1",
    ),
  ],
  addresses: [
    keywords(
      {
        email: some(...words("*@* *@x.com *@*.x.com a@x.com A@X.com b@x.com a@y.org")),
        max_items: one(1, 2),
      },
      "email",
    ),
    words("a@x.com b@x.com c@x.com a@a.x.com a@y.org a@x.com,b@x.com").flatMap((each) => [
      each,
      [each],
      [each, each],
    ]),
  ],
  commands: [
    keywords(
      {
        command: some(
          "g",
          "g ...",
          "g a",
          "g a ...",
          "g *",
          "g a*",
          "g -f",
          "g -*",
          "g * ...",
          "h ...",
        ),
        flags: some("-f", "-*"),
        operands: one({}, { under: "a" }, ["a"]),
      },
      "command",
    ),
    paths(["g", "h"], words("a b ab a=b -f -g -.."), words("a b -f")).map((each) =>
      each.replaceAll("/", " "),
    ),
  ],
};

const ABSENT = [undefined, null, "", []];

function mapsOf(leaf) {
  const rule = fc.oneof(
    { weight: 8, arbitrary: leaf },
    leaf.map((each) => ({ ...each, optional: true })),
    fc.tuple(leaf, leaf).map((any_of) => ({ any_of })),
    leaf.map((each) => ({ any_of: [each, { is: null }] })),
    keywords({ each: leaf, max_items: one(1, 2), optional: one(true) }, "each"),
    leaf.map((a) => ({ members: { a } })),
  );
  return fc.oneof(
    { weight: 4, arbitrary: rule.map((a) => ({ a })) },
    keywords({ a: rule, b: one({}, 1), "*": fc.oneof(one({}), leaf) }),
  );
}

test.each(Object.entries(KINDS))(
  "no comparison of %s contradicts the evaluator",
  async (_, [leaf, values]) => {
    const calls = [...ABSENT, ...values.flatMap((value) => [value, [value], { a: value }])]
      .flatMap((a) => [{ a }, { a, b: 1 }])
      .concat({ b: 2 }, { c: values[0] });
    const found = { within: 0, disjoint: 0 };
    await forAll(
      mapsOf(leaf),
      mapsOf(leaf),
      (left, right) => {
        const [isWithin, isDisjoint] = [isMapWithin(left, right), areMapsDisjoint(left, right)];
        if (!isWithin && !isDisjoint) return;
        found[isWithin ? "within" : "disjoint"]++;
        const [inLeft, inRight] = [left, right].map((members) => ruleTest({ members }));
        const against = calls.find(
          (call) => inLeft(call) && (inRight(call) ? isDisjoint : isWithin),
        );
        expect(against, isWithin ? "within" : "disjoint").toBeUndefined();
      },
      1000,
    );
    expect(Math.min(found.within, found.disjoint)).toBeGreaterThan(10);
  },
);
