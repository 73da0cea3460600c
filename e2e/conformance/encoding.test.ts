import { readdirSync } from "node:fs";
import { join } from "node:path";
import { canonicalize, parseJson } from "capgate/core";
import { describe, expect, test } from "vitest";
import { nobleBackend } from "../../host/crypto/noble.ts";
import { nodeBackend } from "../../host/crypto/node.ts";
import { jsonVector, readVector, VECTORS } from "./vectors.ts";

const canonicalCases = ["chio/canonical.json", "chio/canonical-controls.json"].flatMap(
  (name) => jsonVector(name).cases,
);

test.each([...canonicalCases, ...jsonVector("chio/signing.json").json_cases])(
  "canonical JSON: $id",
  (vector) => {
    expect(canonicalize(parseJson(vector.input_json))).toBe(vector.canonical_json);
  },
);

test.each(readdirSync(join(VECTORS, "jcs/input")))("RFC 8785: %s", (name) => {
  expect(canonicalize(parseJson(readVector(`jcs/input/${name}`)))).toBe(
    readVector(`jcs/output/${name}`),
  );
});

describe.each([
  ["node:crypto", nodeBackend],
  ["noble", nobleBackend],
])("SHA-256 by %s", (_, backend) => {
  test.each(jsonVector("chio/hashing.json").cases)("$id", (vector) => {
    expect(backend.sha256(vector.input_utf8)).toBe(vector.sha256_hex);
  });
});
