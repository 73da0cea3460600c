// An authority around the ready one, for servers that share our file system. It can only say no.

import { messageOf } from "#core";
import type { Authority, Evidence, Question, Refusal } from "../../../host/authority/contract.ts";
import type { ServerAddress } from "../peer.ts";
import { clientFiles, installedFiles, KnownFiles } from "./known-files.ts";
import { linkRefusal, passedIn, UNKNOWN } from "./links.ts";
import { MoveCheck, moveIn } from "./moves.ts";
import { prefixesOf, prefixRefusal, resourceRefusal } from "./prefixes.ts";
import { ProtectedFiles, type ProtectedNames } from "./protected.ts";
import { type OwnFiles, protectionRefusal } from "./protection.ts";
import { Reading } from "./reading.ts";
import { fullPath, isFileUrl, isRelative, type Origins, originsOf } from "./server-paths.ts";
import { type Mention, stringsIn } from "./strings.ts";
import { DiskView } from "./view.ts";

export interface DiskOptions<Context = unknown> {
  /** The address of the server with this id, if it shares our file system. */
  readonly localServer: (id: string) => ServerAddress | undefined;
  /** The files and folders that no call may change. They need not exist. It is asked at each call. */
  readonly protectedFiles: () => Iterable<string>;
  readonly protectedNames?: ProtectedNames | undefined;
  /** Further ones, which no call may read either. */
  readonly secretFiles: () => Iterable<string>;
  /** The tool's `readOnlyHint`, if the server has listed one. */
  readonly isReadOnly?: ((id: string, tool: string) => boolean | undefined) | undefined;
  /** The `file:` URLs that the client has given as its roots, where relative paths may start too. */
  readonly roots?: ((question: Context) => readonly string[]) | undefined;
}

type OwnFilesIn = (view: DiskView) => OwnFiles;

const RESOURCE_OPERATIONS: ReadonlyMap<string, "read" | "subscribe"> = new Map([
  ["mcp:resources/read", "read"],
  ["mcp:resources/subscribe", "subscribe"],
  ["mcp:subscriptions/listen", "subscribe"],
]);

/** A URL's path starts at neither a base nor a home. */
const FROM_THE_ROOT: Origins = { home: "/", bases: ["/"] };

export function onThisDisk<Context>(
  authority: Authority<Context>,
  options: DiskOptions<Context>,
): Authority<Context> {
  const known = new WeakMap<ServerAddress, Origins>();
  const ownIn = ownFilesOf(options);

  function originsAt(address: ServerAddress, question: Context): Origins {
    const origins = known.get(address) ?? originsOf(address);
    known.set(address, origins);
    const { home, bases } = origins;
    const roots = options.roots?.(question).map((root) => fullPath(root, home, home)) ?? [];
    return roots.length === 0 ? origins : { home, bases: [...new Set([...bases, ...roots])] };
  }

  function refusalOf(question: Question & Context, evidence: Evidence): Refusal | undefined {
    const { call } = question;
    const address = options.localServer(call.server_id);
    if (evidence.isCall)
      return address && callRefusal(call, evidence, originsAt(address, question), ownIn, options);
    if (call.tool_name === "mcp:prompts/get")
      return (
        address && secretRefusal(stringsIn(call.arguments), originsAt(address, question), ownIn)
      );
    // Among several servers a resource names none, so a link here counts whoever may serve it.
    return resourcesRefusal(call, evidence, address !== undefined, ownIn);
  }

  return {
    ...authority,
    decide(question, evidence) {
      const check = (): true | Refusal => {
        try {
          return refusalOf(question, evidence) ?? true;
        } catch (error) {
          return { ...UNKNOWN, detail: messageOf(error) };
        }
      };
      const ruling = check();
      if (ruling !== true) return ruling;
      // A copy would run the evidence's getters.
      return authority.decide(question, Object.assign(evidence, { afterApproval: check }));
    },
  };
}

function callRefusal(
  { server_id, tool_name: tool, arguments: args }: Question["call"],
  evidence: Evidence,
  origins: Origins,
  ownIn: OwnFilesIn,
  options: Pick<DiskOptions, "isReadOnly">,
): Refusal | undefined {
  const view = new DiskView();
  const strings = stringsIn(args);
  const own = ownIn(view);
  const isReadOnly = options.isReadOnly?.(server_id, tool);
  const passed = passedIn(evidence);
  const prefixes = prefixesOf(passed.grants);
  const move = isReadOnly ? undefined : moveIn(tool, strings, passed.paths);

  // Nothing says which folder a server starts from, so the call has to hold from each.
  const needsBase = [...passed.paths.keys(), ...prefixes].some(isRelative);
  for (const base of needsBase ? origins.bases : origins.bases.slice(0, 1)) {
    const reading = new Reading(view, base, origins.home);
    let refusal = linkRefusal(evidence, passed, reading);
    for (const prefix of prefixes) refusal ??= prefixRefusal(prefix, strings, reading);
    if (move) refusal ??= new MoveCheck(passed.paths, reading, own.all).refusalOf(move);
    if (refusal) return refusal;
  }
  return protectionRefusal({ tool, isReadOnly, strings, paths: passed.paths }, origins, own);
}

function resourcesRefusal(
  { tool_name: method, arguments: params }: Question["call"],
  evidence: Evidence,
  isLocal: boolean,
  ownIn: OwnFilesIn,
): Refusal | undefined {
  const operation = RESOURCE_OPERATIONS.get(method);
  if (operation === undefined) return undefined;
  const reading = new Reading(new DiskView(), "/", "/");
  const urls = stringsIn(params).filter(({ text }) => isFileUrl(text));
  for (const { text: name } of urls) {
    // Another machine's path may well be one that cannot be read here.
    if (!isLocal && !reading.target(name).isDiverted) continue;
    const refusal = resourceRefusal(evidence.token(), { operation, name }, reading);
    if (refusal) return refusal;
  }
  return secretRefusal(urls, FROM_THE_ROOT, ownIn);
}

/** A resource or a prompt is held to what a read-only tool is. */
function secretRefusal(
  strings: readonly Mention[],
  origins: Origins,
  ownIn: OwnFilesIn,
): Refusal | undefined {
  const use = { tool: "", isReadOnly: true, strings, paths: new Map() };
  return protectionRefusal(use, origins, ownIn(new DiskView()));
}

function ownFilesOf({
  protectedFiles,
  protectedNames,
  secretFiles,
}: Pick<DiskOptions, "protectedFiles" | "protectedNames" | "secretFiles">): OwnFilesIn {
  const known = new KnownFiles([...installedFiles(), ...clientFiles()]);
  const knownSecret = new KnownFiles(clientFiles());
  return (view) => {
    const secret = [...secretFiles()];
    return {
      all: new ProtectedFiles(view, [...protectedFiles(), ...secret], known, protectedNames),
      secret: new ProtectedFiles(view, secret, knownSecret),
    };
  };
}
