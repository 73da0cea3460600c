import { canonicalize, parseJson } from "capgate/core";
import { jsonVector, linesOf, readVector } from "./vectors.ts";

const signing = jsonVector("chio/signing.json");
const chioCase = (vector, text) => ({
  name: vector.id,
  key: vector.public_key_hex,
  signature: vector.signature_hex,
  text,
  valid: vector.expected_verify,
});

export const SETS = {
  "Chio's signing vectors": [
    ...signing.json_cases.map((vector) =>
      chioCase(vector, canonicalize(parseJson(vector.input_json))),
    ),
    ...signing.utf8_cases.map((vector) => chioCase(vector, vector.input_utf8)),
  ],
  "RFC 8032": jsonVector("rfc8032.json").cases.map((vector) => ({
    name: vector.name,
    key: vector.public_key_hex,
    signature: vector.signature_hex,
    bytes: vector.message_hex,
    valid: true,
  })),
  "edge signatures": linesOf(readVector("ed25519-edges.jsonl"))
    .map((line) => JSON.parse(line))
    .map(({ name, public_key, signature, message, valid }) => ({
      name,
      key: public_key,
      signature,
      bytes: message,
      valid,
    })),
};
