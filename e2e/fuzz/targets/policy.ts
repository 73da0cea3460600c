import assert from "node:assert/strict";
import { createKernel, issue } from "capgate";
import { PolicyError, parsePolicy } from "capgate/policy";
import { KEYWORDS, stringifyJson } from "#core";
import { agent, call, issuer } from "../../support/tokens.ts";
import { JSON_WORDS, unlessRefused } from "../oracles.ts";

export const seeds = [
  `ttl: 8h
delegable: true
definitions: [&docs { under: [/w, 'C:\\w'], except: [.env, "!a*"] }]
servers:
  s:
    - tools: [t, u] # Two tools.
      arguments: { path: *docs, n: { max: 100, optional: true }, "*": {} }
    - tools: move
      arguments:
        to: { email: "*@bücher.test" }
        all: { each: { any_of: [1, { like: "a*", not_like: ab }] }, max_items: 3 }
      ask: true
    - { tools: wipe, deny: true }
tests:
  - { server: s, tool: t, arguments: { path: /w/a }, expect: pass }
`,
  `servers:
  s:
    - { tools: t, arguments: { n: { max: 100 } } }
    - { tools: t, arguments: { n: { max: 5000 } }, ask: true, max_invocations: 3 }
    - tools: run
      arguments:
        line: { command: git log ..., flags: [-p], operands: { under: . } }
        env: { members: { A: b }, keys: { max_length: 9 } }
        at: { url: "https://*.a.test/v1" }
        on: { host: 192.0.2.0/24 }
resources: ["file:///w/*"]
prompts: [review]
`,
  '{"servers":{"s":[{"tools":"*","arguments":"any","constraints":[{"type":"max_length","value":9}]}]}}',
];

export const words = [
  ...JSON_WORDS,
  ...KEYWORDS.map((keyword) => `${keyword}: `),
  ...["\r\n", "\t", "---\n", "<<: ", "&a ", "*a", "!!str ", "? ", "|\n", ">-\n", "%YAML 1.1\n"],
  ...["010", "0x1f", ".inf", "~", "on", "2024-01-01"],
];

const kernel = createKernel({ trustedIssuers: [issuer.hex] });
const key = issuer.privateKey.export({ format: "pem", type: "pkcs8" });

export async function fuzz(data) {
  const text = data.toString();
  const policy = unlessRefused(() => parsePolicy(text), PolicyError);
  if (policy === undefined) return;
  const token = await issue({ key, subject: agent.hex, policy, ttl: 60 });
  const { code, capability_id } = await kernel.check(token, call());
  assert.notEqual(code, "internal_error");
  assert.ok(capability_id !== null || code === "attenuation_violation", code);

  const json = stringifyJson(policy);
  assert.equal(stringifyJson(parsePolicy(json)), json);
  if (!/[\r\ufeff]/.test(text))
    assert.equal(stringifyJson(parsePolicy(`\ufeff${text.replaceAll("\n", "\r\n")}`)), json);
}
