// Takes calls one at a time, and gives the draft that passes them.

import { type ArgumentMap, canonicalize, detached, InputError, isPlainObject } from "#core";
import { groupBy } from "../../../../host/issuing/index.ts";
import type { CallLine } from "../../calls-file.ts";
import { areAccepted, canNameTool } from "../accepted.ts";
import { SECRET_FILES, secretsAnchor } from "../secret-files.ts";
import { type Draft, HEADING } from "../yaml-text.ts";
import { looksSecret } from "./copyable.ts";
import { Observed, Room } from "./observed.ts";

interface Tool {
  readonly observed: Observed;
  /** The first line that expects it to ask. */
  asksAt?: number;
  /** The first line with a value that no rule fits. */
  oddAt?: number;
}

interface Entry {
  readonly [HEADING]: readonly string[];
  readonly arguments?: ArgumentMap;
  readonly ask?: true;
}

const COMMENTS = [
  "A draft by `capgate learn`. It knows only the calls that it was given, so read it before use.",
  "A tool or an argument that is not listed is denied. {} passes any value, or none.",
];

export class Learner {
  readonly #servers = new Map<string, Map<string, Tool>>();
  readonly #room = new Room();

  /** @throws {InputError} */
  add({ line, call, expect }: CallLine): void {
    const tool = this.#toolOf(call.server_id, call.tool_name);
    if (!isPlainObject(call.arguments)) throw new InputError("the arguments are not an object");
    if (!tool.observed.add(call.arguments)) tool.oddAt ??= line;
    if (expect === "ask") tool.asksAt ??= line;
  }

  draft(): Draft {
    if (this.#servers.size === 0) throw new InputError("every call in it expects deny");
    const servers = new Map([...this.#servers].map(([name, tools]) => [name, entriesFor(tools)]));
    return { comments: COMMENTS, anchors: [secretsAnchor(SECRET_FILES)], servers };
  }

  #toolOf(server: string, name: string): Tool {
    const tools = this.#servers.get(server) ?? new Map<string, Tool>();
    const known = tools.get(name);
    if (known) return known;
    if (![server, name].every((each) => canNameTool(each) && !looksSecret(each)))
      throw new InputError(
        "a policy cannot name this server or tool, or its name looks like a key",
      );
    const tool = { observed: new Observed({ tool: detached(name), room: this.#room }) };
    this.#servers.set(detached(server), tools.set(detached(name), tool));
    return tool;
  }
}

/** Tools whose entries are the same share them. */
function entriesFor(tools: ReadonlyMap<string, Tool>): object[] {
  const learnt = [...tools].map(([name, tool]) => ({ name, entries: entriesOf(tool) }));
  return [...groupBy(learnt, ({ entries }) => canonicalize(entries)).values()].flatMap((group) => {
    const names = group.length === 1 ? group[0].name : group.map(({ name }) => name);
    return group[0].entries.map((entry) => ({ tools: names, ...entry }));
  });
}

function entriesOf({ observed, asksAt, oddAt }: Tool): Entry[] {
  const entryOf = (map: ArgumentMap, whyAsk?: string): Entry => ({
    [HEADING]: whyAsk ? [`Asks, because ${whyAsk}.`] : [],
    ...(Object.keys(map).length > 0 && { arguments: map }),
    ...(whyAsk && { ask: true }),
  });
  const [strict, loose = {}] = [observed.map(false), observed.map(true)];
  if (asksAt !== undefined) return [entryOf(loose, `line ${asksAt} expects it to`)];
  if (oddAt === undefined) return [entryOf(loose)];
  const asking = entryOf(loose, `no narrow rule fits a path, address or command on line ${oddAt}`);
  // The plainer of two entries on a tool has to be evidently the narrower.
  const both = strict && [entryOf(strict), asking];
  return both && areAccepted(...both.map((entry) => ({ tools: "tool", ...entry })))
    ? both
    : [asking];
}
