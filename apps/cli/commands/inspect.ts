import type { Command } from "commander";
import { canonicalize, ExaminedToken, prefixErrors, type Token, type ToolGrant } from "#core";
import { backend, platform } from "#platform";
import { readPublicKeys, signerOf } from "../../../host/crypto/index.ts";
import { toJsonText } from "../../../host/kernel/index.ts";
import { addCommand, JSON_OPTION } from "../command.ts";
import { Misuse } from "../exit.ts";
import { nameOf, readText } from "../input.ts";
import { describeTime, jsonLine, table } from "../output.ts";

export function addInspect(program: Command): void {
  addCommand(program, "inspect", {
    summary: "Show what a token says, or the public key in a PEM or JWK file",
    notes: "It does not ask whether the issuer is trusted; `capgate check` does.",
    example: "capgate inspect token.json",
  })
    .argument("<file>")
    .addOption(JSON_OPTION)
    .action(async (file, { json }) => {
      const text = await readText(file);
      if (/^\s*(?:p256:|p384:|hybrid:|0x)?[\da-f]{64}/i.test(text))
        throw new Misuse(`${nameOf(file)}: this is a key in hex, which says nothing more`);
      if (/^\s*["']?-----BEGIN|"kty"\s*:/m.test(text)) {
        const isPrivate = /PRIVATE KEY|"d"\s*:/.test(text);
        const keys = isPrivate
          ? [(await signerOf(platform, text, nameOf(file))).publicKey]
          : readPublicKeys(text, nameOf(file));
        console.log(keys.map((key) => (json ? jsonLine({ public_key: key }) : key)).join("\n"));
        return;
      }
      const examined = examine(text, file);
      const signature_valid = examined.isSigned();
      // Without its signature the output is not a credential.
      const token = { ...examined.token, signature: undefined };
      console.log(
        json
          ? jsonLine({ token, scope_hash: examined.scopeHash(), signature_valid })
          : describe(examined),
      );
    });
}

export async function readTokenFile(file: string): Promise<ExaminedToken> {
  return examine(await readText(file), file);
}

function examine(text: string, file: string): ExaminedToken {
  return prefixErrors(nameOf(file), () => new ExaminedToken(toJsonText(text), backend));
}

type Row = [string, string];

function describe(examined: ExaminedToken): string {
  const { token } = examined;
  const { grants = [], resource_grants = [], prompt_grants = [] } = token.scope;
  const fault = examined.validationFault() ?? examined.chainFault()?.text;
  return table([
    ["id", token.id],
    ["issuer", token.issuer],
    ["subject", token.subject],
    [
      "valid",
      `${describeTime(token.issued_at)} to ${describeTime(token.expires_at)}${timeNote(token)}`,
    ],
    [
      "signature",
      examined.isSigned() ? "made by that issuer; whether to trust it is not checked" : "INVALID",
    ],
    ...(fault === undefined ? [] : [["fault", fault] satisfies Row]),
    ["scope hash", examined.scopeHash()],
    ...(token.delegation_chain ?? []).map(
      (link, index): Row => [
        `link ${index}`,
        `from ${link.capability_id}: ${link.delegator} to ${link.delegatee}`,
      ],
    ),
    ...(["budget_share_bps", "aggregate_invocation_budget"] as const).flatMap((name): Row[] => {
      const value = token[name];
      return value === undefined
        ? []
        : [
            [
              name,
              typeof value === "number" ? `${value}` : `${value.max_invocations} (${value.scope})`,
            ],
          ];
    }),
    ...grants.flatMap(grantRows),
    ...resource_grants.map(
      ({ uri_pattern, operations }): Row => [
        "resource",
        `${uri_pattern} (${operations.join(", ")})`,
      ],
    ),
    ...prompt_grants.map(
      ({ prompt_name, operations }): Row => ["prompt", `${prompt_name} (${operations.join(", ")})`],
    ),
  ]);
}

function timeNote({ issued_at, expires_at }: Token): string {
  const now = Date.now() / 1000;
  if (now < issued_at) return " (not yet valid)";
  return now < expires_at ? "" : " (expired)";
}

function grantRows(
  { server_id, tool_name, operations, constraints = [], ...limits }: ToolGrant,
  index: number,
): Row[] {
  const terms = [
    ...constraints.map(({ type, value }) => [type, value] as const),
    ...Object.entries(limits),
  ];
  return [
    [`grant ${index}`, `${server_id}/${tool_name} (${operations.join(", ")})`],
    ...terms.map(
      ([name, value]): Row => ["", `  ${name} ${value === undefined ? "" : canonicalize(value)}`],
    ),
  ];
}
