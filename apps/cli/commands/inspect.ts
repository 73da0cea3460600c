import type { Command } from "commander";
import { ExaminedToken, prefixErrors, type Token } from "#core";
import { backend, platform } from "#platform";
import { readPublicKeys, signerOf } from "../../../host/crypto/index.ts";
import { toJsonText } from "../../../host/kernel/index.ts";
import { addCommand, JSON_OPTION } from "../command.ts";
import { Misuse } from "../exit.ts";
import { nameOf, readText } from "../input.ts";
import { jsonLine } from "../output.ts";
import { describeToken, faultIn } from "./describe-token.ts";

export function addInspect(program: Command): void {
  addCommand(program, "inspect", {
    summary: "Show a token as a policy, or the public key in a PEM or JWK file",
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
      const report = {
        token: unsigned(examined.token),
        scope_hash: examined.scopeHash(),
        signature_valid: examined.lineage.every((each) => each.isSigned()),
        fault: faultIn(examined),
      };
      console.log(json ? jsonLine(report) : await describeToken(examined));
    });
}

export async function readTokenFile(file: string): Promise<ExaminedToken> {
  return examine(await readText(file), file);
}

function examine(text: string, file: string): ExaminedToken {
  return prefixErrors(nameOf(file), () => new ExaminedToken(toJsonText(text), backend));
}

/** Without its signatures the output is not a credential, nor are the ancestors in it. */
function unsigned(token: Token): object {
  return { ...token, signature: undefined, parent: token.parent && unsigned(token.parent) };
}
