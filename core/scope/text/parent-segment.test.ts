import fc from "fast-check";
import { expect, test } from "vitest";
import { climbs } from "./parent-segment.ts";
import { percentDecode } from "./percent-decode.ts";

// The definition, word for word, on the platform's own decoder and normalizer.
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
const decoded = (text) =>
  text.replace(/(?:%[\da-f]{2})+/gi, (run) =>
    utf8.decode(Uint8Array.from(run.slice(1).split("%"), (byte) => Number.parseInt(byte, 16))),
  );
const folded = (text) =>
  text
    .normalize("NFKC")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .toUpperCase()
    .toLowerCase();
const climbsByDefinition = (text) =>
  [text, decoded(text), decoded(decoded(text))]
    .flatMap((reading) => [reading, folded(reading)])
    .flatMap((reading) => reading.split(/[/\\]/))
    .some((segment) => /^\p{White_Space}*\.\.(?:[.\p{White_Space}]*$|[?#;])/u.test(segment));

test.each([
  "..",
  "a/../b",
  "a\\..\\b",
  "/w/...",
  "/w/.. ",
  "/w/ ../x",
  "/w/..?x",
  "/w/..#x",
  "/w/..;x/y",
  "/w/%2e%2E/x",
  "/w%252f%252e%252e",
  "/w/\u2025/x",
  "/w/%E2%80%A5/x",
  "/w\uff0f.\u200b.\uff3cx",
  "%ff%2f..",
  "100%/..",
])("%j climbs", (text) => expect(climbs(text)).toBe(true));

test.each(["", ".", "/w/..data", "main..HEAD", "/w/a../b", "/w/. ./b", "/w/%25252e%25252e", "é/%"])(
  "%j does not climb",
  (text) => expect(climbs(text)).toBe(false),
);

test("every character that folding changes is read as the definition reads it", () => {
  const wrong = [];
  for (let code = 0; code <= 0x10ffff; code++) {
    const c = String.fromCodePoint(code);
    if (c.normalize("NFKC") === c && !/[\p{DI}\p{White_Space}\p{ASCII}]/u.test(c)) continue;
    for (const text of [c, `.${c}`, `${c}.`, `.${c}.`, `a${c}..`, `${c}..`, `..${c}a`, `${c}?`])
      if (climbs(text) !== climbsByDefinition(text)) wrong.push(text);
  }
  expect(wrong).toEqual([]);
}, 30_000);

const PIECES = [
  ..."../\\ ?;a%\t\u0085\u00a0\u200b\ufeff\u2025\u2026\uff0e\uff0f\u0301\u{e0001}\ud800",
  ..."..,..,%2e,%2F,%25,2e,%32,%c2,%a0,%c0%ae,%e2%80%a5,%25e2%2580%25a5,%f3%a0%80%81".split(","),
  ..."%ed%a0%80,%e0%80%ae,%f4%90%80%80,%f0%80%80%ae".split(","),
];
const texts = fc.array(fc.constantFrom(...PIECES), { maxLength: 7 }).map((all) => all.join(""));

test("any mix of spellings is read as the definition reads it", () => {
  fc.assert(
    fc.property(texts, (text) => climbs(text) === climbsByDefinition(text)),
    { seed: 1, numRuns: 20_000 },
  );
});

test("a character is decoded whole wherever it stands in a long text", () => {
  for (let length = 1000; length < 1040; length++) {
    const text = `%41${"a".repeat(length)}%F0%9F%98%80%e2%80%a5%2e`;
    expect(percentDecode(text)).toBe(decodeURIComponent(text));
  }
});

test.each([" ", ".", "\u200b", "\u{e0001}", "\u0301\u0316"])(
  "a run of millions of %j is read",
  (run) => {
    expect(climbs(`/..${run.repeat(4_000_000)}x/\u2025`)).toBe(true);
  },
);
