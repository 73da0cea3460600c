/** Gives a request header's value by its lower-case name. */
export type HeaderReader = (name: string) => string | null | undefined;

export const TOKEN_HEADER = "x-chio-capability";
export const PARENT_HEADER = "x-chio-parent-capability";
export const AGENT_HEADER = "x-chio-agent";

/** A token never travels in a URL, which servers and browsers log. */
export function tokenInHeaders(header: HeaderReader): string | undefined {
  return header(TOKEN_HEADER) ?? /^bearer +(.+)$/is.exec(header("authorization") ?? "")?.[1];
}
