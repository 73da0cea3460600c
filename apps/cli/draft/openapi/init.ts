// `capgate init --openapi`: from a document to the text of a draft.

import { InputError, utf8Length } from "#core";
import { PolicyError } from "../../../../host/issuing/policy/public.ts";
import { Misuse } from "../../exit.ts";
import { nameOf, readText } from "../../input.ts";
import { printError } from "../../output.ts";
import { isUrl } from "../../trust-flag.ts";
import { checkServerFlag, defaultServerName } from "../server-name.ts";
import { tryDraft } from "../try-draft.ts";
import { ApiDocument, objectOf, textOf } from "./document.ts";
import { draftFor } from "./draft.ts";
import { labelOf, operationsIn } from "./operations.ts";
import { type Choice, chosenAmong, howToChoose, type Selection, select } from "./selection.ts";

export interface OpenApiOptions extends Choice {
  readonly server: string | undefined;
  readonly basePath: string | undefined;
}

/** Node takes 16 KiB of headers. As a token in base64url, this leaves about 1 KiB for the others. */
const LARGEST_SCOPE_IN_A_HEADER = 11_000;
const MOST_NAMED = 5;

/** @throws {Misuse} */
export async function initOpenApi(file: string, options: OpenApiOptions): Promise<string> {
  checkServerFlag(options.server);
  if (isUrl(file))
    throw new Misuse(
      "--openapi takes a file, or - for standard input; download the document first",
    );
  if (!/^(?:\/[^?#]*)?$/.test(options.basePath ?? ""))
    throw new Misuse("--base-path takes a path such as /v1, or / for none");
  const document = new ApiDocument(file, await readText(file));
  const all = operationsIn(document, options.basePath);
  if (all.length === 0) throw new Misuse(`${nameOf(file)}: it has no operations under paths`);
  const chosen = chosenAmong(all, options);
  const server = options.server ?? serverNameOf(document);
  try {
    return await draftText(select(document, all, chosen), server, howToChoose(chosen));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const fault = error instanceof PolicyError ? error.fault : error.message;
    throw new Misuse(
      `${chosen.length} operations do not fit in a policy: ${fault}; ${howToChoose(chosen)}`,
    );
  }
}

/** `Swagger Petstore - OpenAPI 3.0` gives `petstore`. */
function serverNameOf({ root }: ApiDocument): string {
  const common = /\/|'s\b|\b(?:the|rest|web|apis?|openapi|swagger|official|v?\d+)\b/gi;
  return defaultServerName(textOf(objectOf(root.info).title).replace(common, " "));
}

async function draftText(selection: Selection, server: string, advice: string): Promise<string> {
  if (selection.served.length === 0) {
    printLeftOut(selection);
    throw new Misuse("the gate can serve none of the operations");
  }
  const draft = draftFor(selection, server);
  const { text, token } = await tryDraft(draft);

  const asking = draft.tools.filter(({ whyAsk }) => whyAsk !== undefined).length;
  printError(`drafted the server ${server}, where ${asking} of ${draft.tools.length} tools ask`);
  printLeftOut(selection);
  // The trial's key is not the user's, so only the scope is measured.
  const bytes = utf8Length(JSON.stringify(JSON.parse(token).scope));
  if (bytes > LARGEST_SCOPE_IN_A_HEADER)
    printError(
      `its token will have about ${Math.ceil(bytes / 1000)} KB, and a third more as base64url, but most servers take at most 16 KB of headers. capgate serve takes more; elsewhere raise that limit, or ${advice}`,
    );
  printError(
    "the draft has the routes too; give parsePolicy(text).routes to the middleware or to createGate",
  );
  printError(
    "to put it in force, write routes: <file> and upstream: <the API's origin> in gate.yaml, and run: capgate serve --trust issuer.pub --config gate.yaml",
  );
  return text;
}

function printLeftOut({ leftOut, served }: Selection): void {
  for (const { operation, why } of leftOut.slice(0, MOST_NAMED))
    printError(`left out ${labelOf(operation)}, because ${why}`);
  if (leftOut.length > MOST_NAMED) printError(`left out ${leftOut.length - MOST_NAMED} more`);
  const partly = served.filter(({ request }) => request.refused.length > 0).length;
  if (partly > 0 || (leftOut.length > MOST_NAMED && served.length > 0))
    printError("comments above the routes name each operation that is not served in full");
}
