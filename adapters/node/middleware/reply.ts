// What the gate does to an upstream's reply, done to what a handler writes.

import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { PassThrough, Readable } from "node:stream";
import { RECHECK_MS, type Recheck } from "../../../host/gate/recheck.ts";

/** A reply that streams lasts only as long as the authority's yes. */
export function breakWhenWithdrawn<Context>(
  response: ServerResponse,
  recheck: Recheck<Context>,
): void {
  const timer = setInterval(async () => {
    if (response.writableEnded || response.destroyed) clearInterval(timer);
    else if (response.headersSent && (await recheck.isWithdrawn())) response.destroy();
  }, RECHECK_MS).unref();
  response.on("close", () => clearInterval(timer));
}

/** Takes all that the handler writes, and sends in its place what `filter` makes of that. */
export function filterReply(
  response: ServerResponse,
  filter: (written: Response) => Promise<Response>,
): void {
  const { writeHead, flushHeaders, write, end } = response;
  const written = new PassThrough();
  const left = new AbortController();
  let hasBegun = false;

  function begin(): void {
    if (hasBegun) return;
    hasBegun = true;
    send().catch(() => response.destroy());
  }

  async function send(): Promise<void> {
    const { status, headers, body } = await filter(asResponse(response, written));
    for (const name of response.getHeaderNames()) response.removeHeader(name);
    for (const [name, value] of headers) response.appendHeader(name, value);
    writeHead.call(response, status);
    flushHeaders.call(response);
    for await (const chunk of body ? Readable.fromWeb(body as never, left) : []) {
      write.call(response, chunk, "utf8");
      while (response.writableNeedDrain) await once(response, "drain", left);
    }
    end.call(response, undefined, "utf8");
  }

  response.on("close", () => left.abort());
  // Once the reply has been cut short, the handler's further writes fail.
  written.on("error", () => undefined).on("drain", () => response.emit("drain"));
  Object.defineProperties(response, {
    headersSent: { get: () => hasBegun },
    writableEnded: { get: () => written.writableEnded },
  });
  Object.assign(response, {
    writeHead(status: number, ...rest: unknown[]) {
      if (hasBegun) return response;
      response.statusCode = status;
      setHeaders(response, rest.at(-1));
      begin();
      return response;
    },
    flushHeaders: begin,
    write(...given: Parameters<PassThrough["write"]>) {
      begin();
      return written.write(...given);
    },
    end(...given: Parameters<PassThrough["end"]>) {
      begin();
      written.end(...given);
      return response;
    },
  });
}

/** @param given As `writeHead` takes them: by name, or names and values in turn. */
function setHeaders(response: ServerResponse, given: unknown): void {
  if (typeof given !== "object" || given === null) return;
  const list = Array.isArray(given) ? given : Object.entries(given).flat();
  for (let at = 0; at < list.length; at += 2) response.removeHeader(list[at]);
  for (let at = 0; at < list.length; at += 2) response.appendHeader(list[at], list[at + 1]);
}

function asResponse(response: ServerResponse, written: Readable): Response {
  const { statusCode: status } = response;
  const headers = Object.entries(response.getHeaders()).flatMap(([name, values]) =>
    [values].flat().map((value): [string, string] => [name, `${value}`]),
  );
  const body = [204, 205, 304].includes(status) ? null : Readable.toWeb(written);
  return new Response(body as BodyInit | null, { status, headers });
}
