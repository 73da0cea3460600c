// A handler gets the client's own request, so its headers are changed where the gate writes new ones.

import { cameAsBearer, type HeaderReader } from "../http/headers.ts";
import { isMisleading, isWithheld } from "../http/outgoing.ts";
import type { Forward } from "../router.ts";

export interface HeaderChanges {
  /** They take the place of the client's. */
  readonly own: Readonly<Record<string, string>>;
  isDropped(name: string, value: string): boolean;
}

/** A public path's `Authorization` is the application's own. */
export const ON_PUBLIC_PATHS: HeaderChanges = { own: {}, isDropped: isMisleading };

/** An MCP server's reply has to be read. */
const UNCOMPRESSED = { "accept-encoding": "identity" };

export function headerChangesFor(
  { outgoing, relay }: Forward,
  header: HeaderReader,
): HeaderChanges {
  const { content } = outgoing;
  const headers = relay ? { ...outgoing.headers, ...UNCOMPRESSED } : outgoing.headers;
  const isBearer = cameAsBearer(header);
  return {
    // Without its charset, by which a parser would make other text of the same bytes.
    own: content ? { "content-type": content.type, ...headers } : (headers ?? {}),
    isDropped: (name, value) =>
      (content === undefined && (name === "content-type" || name === "transfer-encoding")) ||
      isWithheld(outgoing, isBearer, name, value),
  };
}
