// A server's tools, each with its arguments and with why it asks, if it does.

import { quoteName } from "#core";
import { groupBy } from "../../../../host/issuing/index.ts";
import { canNameTool } from "../accepted.ts";
import { wordsOf } from "../kinds.ts";
import { kindsIn, withoutHostedPaths } from "./rules.ts";
import { type Field, SchemaReader } from "./schema.ts";
import type { ListedTool } from "./server.ts";

export interface Tool {
  readonly name: string;
  readonly description: string;
  readonly fields: readonly Field[];
  readonly whyAsk: string | undefined;
}

export interface Tools {
  readonly tools: readonly Tool[];
  /** For comments: what a policy cannot name. */
  readonly leftOut: readonly string[];
}

const FILL_IN = "Fill in its rule and remove the #.";
const REASONS: Readonly<Record<string, string>> = {
  url: `it takes a URL. ${FILL_IN}`,
  host: `it takes a host. ${FILL_IN}`,
  email: `it takes a recipient. ${FILL_IN}`,
  command: `it takes a command. ${FILL_IN}`,
  unchecked: "an argument may name files or hold code, in a form that no rule here checks.",
};

export function readTools(listed: readonly ListedTool[]): Tools {
  // A call may reach any of the tools of one name.
  const byName = groupBy(listed, ({ name }) => name);

  const leftOut: string[] = [];
  const tools = [...byName].flatMap(([name, all]): Tool[] => {
    if (!canNameTool(name)) {
      leftOut.push(`the tool ${quoteName(name)}`);
      return [];
    }
    const description = all[0].description?.slice(0, 1000) ?? "";
    const reader = new SchemaReader({ name, description });
    const fields = withoutHostedPaths(reader.argumentsIn(all.map((each) => each.inputSchema)));
    for (const each of reader.leftOut)
      leftOut.push(`the argument ${quoteName(each)} of ${quoteName(name)}`);
    const isReadOnly = all.every(({ annotations }) => annotations?.readOnlyHint === true);
    return [{ name, description, fields, whyAsk: whyAsk(name, fields, isReadOnly) }];
  });
  return { tools, leftOut };
}

export function whyAsk(
  name: string,
  fields: readonly Field[],
  isReadOnly: boolean,
): string | undefined {
  const kinds: string[] = kindsIn({ fields });
  const reason = Object.entries(REASONS).find(([kind]) => kinds.includes(kind))?.[1];
  if (reason) return reason;
  if (!isReadOnly) return "the server does not say that it only reads.";
  return /\b(?:env|environment|secret|credential|password|(?:api|access|auth) token|(?:api|private) key)s?\b/.test(
    wordsOf(name),
  )
    ? "by its name, it may read secrets."
    : undefined;
}
