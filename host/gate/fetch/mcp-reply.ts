// Rewrites the messages in a reply. Every reply is looked at: a list can come on a resumed stream,
// or on that of another request with the same id.

import { LimitError, parseJson, stringifyJson } from "#core";
import { holdReply, type MayHold } from "./buffer-reply.ts";
import { rewriteEvents } from "./event-stream.ts";
import { upstreamFailed } from "./upstream.ts";

/** How much of one message is held: where a list is expected, and elsewhere. */
const LIST_BYTES = 8 * 2 ** 20;
const OTHER_BYTES = 2 ** 20;

interface Rewriter {
  /** The same object to leave a message as it was written, and `undefined` to withhold it. */
  rewrite(message: unknown): Promise<unknown>;
  /** A reply to a request for a list, or to a GET. Nothing in it passes unread. */
  readonly expectsList: boolean;
}

/** `response` must have headers that can be changed. @throws {RequestError} */
export async function rewriteReply(response: Response, rewriter: Rewriter): Promise<Response> {
  const { body, headers } = response;
  if (body === null) return response;
  for (const name of ["content-length", "etag"]) headers.delete(name);
  headers.set("cache-control", "private, no-store, no-transform");
  const mayHold = holdingRule(rewriter.expectsList);
  // An error page need not be JSON.
  const isToBeRead = (text: string): boolean =>
    (rewriter.expectsList && response.ok && text.trim() !== "") || MAY_BE_REWRITTEN.test(text);
  if (/^text\/event-stream/i.test(headers.get("content-type") ?? "")) {
    const rewriteData = (data: string): string | Promise<string> =>
      isToBeRead(data) ? rewriteJson(data, rewriter).then((text) => text ?? "") : data;
    return new Response(rewriteEvents(body, rewriteData, mayHold), response);
  }

  const held = await holdReply(body, mayHold);
  if (held instanceof ReadableStream) return new Response(held, response);
  const text = new TextDecoder().decode(held);
  const shown = isToBeRead(text) ? await rewriteJson(text, rewriter) : text;
  if (shown === undefined) throw upstreamFailed("the upstream's reply is not JSON");
  return new Response(shown === text ? held : shown, response);
}

/** A message whose `result` has a list before any other array or object. */
const STARTS_AS_LIST =
  /^[^{]*\{[^{}[\]]*"result"\s*:\s*\{[^{}[\]]*"(tools|prompts|resources|resourceTemplates|tasks)"\s*:\s*\[/;

/** A large result streams on unread. A large list is held to be cut, or else refused. */
function holdingRule(expectsList: boolean): MayHold {
  let isList = expectsList;
  return (size, heldText) => {
    if (size <= OTHER_BYTES) isList = expectsList;
    else isList ||= STARTS_AS_LIST.test(heldText());
    if (isList && size > LIST_BYTES)
      throw upstreamFailed(`the upstream's reply is larger than ${LIST_BYTES} bytes`);
    return isList || size <= OTHER_BYTES;
  };
}

/** The name of a list or of a task's id, or an escaped letter, which could be part of one. */
const MAY_BE_REWRITTEN = /"(tools|prompts|resources|resourceTemplates|tasks|taskId)"|\\u00[4-7]/;

/** `undefined` for text that cannot be read, which is withheld. */
async function rewriteJson(text: string, { rewrite }: Rewriter): Promise<string | undefined> {
  // The first pair keeps a schema's 64-bit bounds; the second takes what only the first refuses,
  // such as half an emoji in a description.
  for (const [parse, stringify] of [
    [parseJson, stringifyJson],
    [JSON.parse, JSON.stringify],
  ] as const) {
    try {
      const json: unknown = parse(text);
      const shown = await rewriteBatch(json, rewrite);
      return shown === json ? text : shown === undefined ? undefined : stringify(shown);
    } catch (error) {
      // The second has no limits, and could fill the heap with what the first found too much.
      if (error instanceof LimitError && text.length > OTHER_BYTES) break;
    }
  }
  return undefined;
}

async function rewriteBatch(json: unknown, rewrite: Rewriter["rewrite"]): Promise<unknown> {
  if (!Array.isArray(json)) return await rewrite(json);
  const messages: unknown[] = [];
  for (const message of json) messages.push(await rewriteBatch(message, rewrite));
  return messages.filter((message) => message !== undefined);
}
