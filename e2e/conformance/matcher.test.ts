// `CAPGATE_RECORDED` names another file of recorded answers.

import { readFileSync } from "node:fs";
import { InputError, matchScope, parseJson } from "capgate/core";
import { expect, test } from "vitest";
import { linesOf, readVector } from "./vectors.ts";

const file = process.env.CAPGATE_RECORDED;
const recorded = linesOf(
  file ? readFileSync(file, "utf8") : readVector("chio/matcher-recorded.jsonl"),
).map((line) => {
  const { kind, chio } = JSON.parse(line);
  return { line, kind, chio, ours: answerTo(line) };
});

function answerTo(line) {
  try {
    // Our own reader, which keeps `1.0` apart from `1` as Chio's does.
    const { scope, arguments: args } = parseJson(line);
    const { matches, refusal, rejections } = matchScope(scope, {
      server_id: "s",
      tool_name: "t",
      arguments: args,
    });
    if (refusal) return { answer: { error: `portable kernel cannot safely evaluate ${refusal}` } };
    const added = rejections.filter((each) => each.isAddedRule);
    return {
      answer: { grants: matches },
      dropped: added.map((each) => each.grantIndex),
      causes: added.map((each) => each.miss.cause),
    };
  } catch (error) {
    if (error instanceof InputError) return { answer: { unreadable: error.message } };
    throw error;
  }
}

const ordinary = recorded.filter(({ kind }) => kind === "ordinary");

test(`all ${ordinary.length} ordinary calls get Chio's answer`, () => {
  expect(ordinary.length).toBeGreaterThan(0);
  for (const { line, chio, ours } of ordinary) {
    expect
      .soft([ours.answer.grants?.[0], ours.answer.error], line)
      .toEqual([chio.grants?.[0], chio.error]);
    // The runners-up are Chio's too, but for an allowlist grant on a call that names nobody.
    expect.soft(ours.causes?.filter((cause) => cause !== "no_name") ?? [], line).toEqual([]);
    expect.soft(ours.answer.unreadable, line).toBeUndefined();
  }
});

test(`none of ${recorded.length} calls matches a grant that Chio does not`, () => {
  for (const { line, chio, ours } of recorded) {
    const extra = (ours.answer.grants ?? []).filter((index) => !chio.grants?.includes(index));
    expect.soft(extra, line).toEqual([]);
  }
});

test("every difference from Chio is a grant that an added rule dropped, or a duplicate key", () => {
  for (const { line, chio, ours } of recorded) {
    if (ours.answer.unreadable)
      expect.soft(ours.answer.unreadable, line).toContain("duplicate key");
    else if (chio.error) expect.soft(ours.answer, line).toEqual(chio);
    else {
      expect
        .soft(ours.answer, line)
        .toEqual({ grants: chio.grants.filter((index) => !ours.dropped?.includes(index)) });
      expect.soft(chio.grants, line).toEqual(expect.arrayContaining(ours.dropped ?? []));
    }
  }
});
