// Where an agent's roots may lie. The official filesystem server takes them in place of the folders
// on its command line.

import { realpathSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isInside } from "../../disk/is-inside.ts";
import { fullPath, isLocal, originsOf } from "../../disk/server-paths.ts";
import { wordsOfScript } from "../../disk/words.ts";
import type { ServerAddress } from "../../peer.ts";
import type { TokenFolders } from "./token-folders.ts";

/** The first argument of these may be the folder of the server's own code. */
const INTERPRETER = /^(node|bun|deno|python)/i;
/** As in `sh -c "server ~/work"`, or `src=/work` for a container. */
const MENTIONS_PATH = /(^|[\s=,"'])([~$]|\/|\.\.?([/\\\s]|$)|[a-z]:[/\\])/i;

/** Gives a root's URI as the server is to get it, or `undefined` to withhold it. */
export type RootCheck = (uri: string) => string | undefined;

export function rootCheckFor(address: ServerAddress, { folders }: TokenFolders): RootCheck {
  // Its paths are not ours to look up.
  if (!isLocal(address)) return (uri) => uri;
  const { home, bases } = originsOf(address);
  const real = (text: string) => realPath(fullPath(text, bases[0] as string, home));
  const given = "command" in address ? givenFolders(address, real) : undefined;
  const bounds = given ? [given] : folders.map((each) => each.flatMap((it) => real(it) ?? []));
  return (uri) => {
    const named = pathOf(uri);
    const path = named && (bounds.length === 0 ? named : realPath(named));
    const isWithin = path && bounds.every((each) => each.some((it) => isInside(it, path)));
    // Written anew, so that the server cannot read it as another place.
    return isWithin ? pathToFileURL(path).href : undefined;
  };
}

/** `undefined` unless it is a `file:` URL of this machine. */
export function pathOf(uri: string): string | undefined {
  try {
    return resolve(fileURLToPath(uri));
  } catch {
    return undefined;
  }
}

/** The folders that end the command, or `undefined` if nothing in it or its `env` may be a folder. */
function givenFolders(
  { command, args = [], env = {} }: Extract<ServerAddress, { command: string }>,
  real: (text: string) => string | undefined,
): string[] | undefined {
  const statOf = (text: string) => {
    const path = real(text.replace(/^--?[\w-]+=/, ""));
    return path === undefined || text === "" ? undefined : { path, isFolder: isFolder(path) };
  };
  const mayBeFolder = (text: string) => statOf(text)?.isFolder ?? MENTIONS_PATH.test(text);
  const { PATH: _path, ...variables } = env;
  const texts = [...args, ...args.flatMap(wordsOfScript), ...Object.values(variables)];
  if (!texts.some(mayBeFolder)) return undefined;
  const found = args.slice(INTERPRETER.test(basename(command)) ? 1 : 0).map(statOf);
  const last = found.slice(found.findLastIndex((each) => !each?.isFolder) + 1);
  return last.flatMap((each) => each?.path ?? []);
}

function realPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
}
