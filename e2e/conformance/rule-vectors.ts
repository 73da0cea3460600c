// rules.jsonl as a group of the corpus: each vector is signed as a token of our schema.

import { PASS, row } from "../support/corpus-row.ts";
import { call, grant, issuer, mintOwn } from "../support/tokens.ts";
import { linesOf, readVector } from "./vectors.ts";

const CODES = { pass: PASS, ask: PASS, deny: "out_of_scope", malformed: "malformed_token" };

function caseOf(vector) {
  const { why, expect, rule, value } = vector;
  const grants = vector.grants ?? [grant([], { arguments: vector.arguments ?? { x: rule } })];
  const { given = value === undefined ? {} : { x: value } } = vector;
  const request = vector.call ?? call(given);
  return { ...row(why, CODES[expect], mintOwn(grants), request), asks: expect === "ask" };
}

export default {
  name: "rules.jsonl",
  options: { trustedIssuers: [issuer.hex] },
  cases: linesOf(readVector("rules.jsonl")).map((line) => caseOf(JSON.parse(line))),
};
