// The headers of the upstream's reply, as the client is to get them.

/** By lower-case name, with each cookie as an entry of its own. The headers of `fetch` fit. */
export interface ReplyHeaders extends Iterable<[name: string, value: string]> {
  get(name: string): string | null;
  set(name: string, value: string): void;
  append(name: string, value: string): void;
  delete(name: string): void;
}

const HOP_BY_HOP = /^(connection|keep-alive|transfer-encoding)$/;

/** For `Vary`, or a cache in front could hand a reply to a client with no token. */
export const BY_TOKEN = "X-Chio-Capability, Authorization";

export function cleanReplyHeaders(headers: ReplyHeaders): void {
  // Which origins may read a reply is for the gate's `cors` alone to say.
  for (const [name] of [...headers])
    if (name.startsWith("access-control-") || HOP_BY_HOP.test(name)) headers.delete(name);
  headers.append("vary", BY_TOKEN);
}
