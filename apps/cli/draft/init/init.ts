// `capgate init`: from a server's address to the text of a draft.

import { InputError } from "#core";
import { Misuse } from "../../exit.ts";
import { printError } from "../../output.ts";
import { checkServerFlag, defaultServerName } from "../server-name.ts";
import { tryDraft } from "../try-draft.ts";
import type { Draft } from "../yaml-text.ts";
import { draftFor } from "./draft.ts";
import { foldersFor } from "./folders.ts";
import { type Address, listTools } from "./server.ts";

export interface InitOptions {
  readonly folders: readonly string[];
  readonly server: string | undefined;
  readonly seconds: number;
}

export async function init(address: Address, options: InitOptions): Promise<string> {
  checkServerFlag(options.server);
  const { text } = await draftServer(address, options);
  printNextStep("command" in address ? "-- <the same command>" : "--url <the same URL>");
  return text;
}

/** @throws {Misuse} */
export async function draftServer(
  address: Address,
  { folders, server, seconds }: InitOptions,
): Promise<{ draft: Draft; text: string }> {
  const listing = await listTools(address, seconds);
  const draft = draftFor(listing, server ?? defaultServerName(listing.name), () =>
    "command" in address
      ? foldersFor(folders, address.command, address.cwd)
      : foldersFor(folders, []),
  );
  const text = await textOf(draft);
  printError(draft.summary);
  return { draft, text };
}

export async function textOf(draft: Draft): Promise<string> {
  try {
    return (await tryDraft(draft)).text;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new Misuse(`the server's tools do not fit in a policy: ${error.message}`);
  }
}

export function printNextStep(same: string): void {
  printError(`to put it in force, have your client run: capgate proxy --policy <file> ${same}`);
}
