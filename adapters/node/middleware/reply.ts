// What the gate does to an upstream's reply, done to what a handler writes.

import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { PassThrough, Readable, type Writable } from "node:stream";

/** Adds to a header as the reply goes out, since a handler's `setHeader` would replace it before. */
export function appendToReply(response: ServerResponse, name: string, value: string): void {
  const { writeHead } = response;
  response.writeHead = (status: number, ...rest: unknown[]) => {
    setHead(response, status, rest);
    const given = response.getHeader(name);
    response.setHeader(name, given === undefined ? value : `${given}, ${value}`);
    return writeHead.call(response, status);
  };
}

/** Takes all that the handler writes, and sends in its place what `filter` makes of that. */
export function filterReply(
  response: ServerResponse,
  filter: (written: Response) => Promise<Response>,
): void {
  const { writeHead, flushHeaders, write, end } = response;
  // A reply of HTTP/2 leaves it to its stream to say when it is full.
  const connection = "stream" in response ? (response.stream as Writable) : response;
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
      while (connection.writableNeedDrain) await once(response, "drain", left);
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
      setHead(response, status, rest);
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

/** @param rest As `writeHead` takes them: a reason, then headers by name or in a list. */
function setHead(response: ServerResponse, status: number, [first, second]: unknown[]): void {
  response.statusCode = status;
  if (typeof first === "string") response.statusMessage = first;
  const given = second ?? first;
  if (Array.isArray(given)) {
    const list = Array.isArray(given[0]) ? given.flat() : given;
    for (let at = 0; at < list.length; at += 2) response.removeHeader(list[at]);
    for (let at = 0; at < list.length; at += 2) response.appendHeader(list[at], list[at + 1]);
  } else if (typeof given === "object")
    for (const name in given) response.setHeader(name, Reflect.get(given as object, name));
}

function asResponse(response: ServerResponse, written: Readable): Response {
  const { statusCode: status } = response;
  const headers = Object.entries(response.getHeaders()).flatMap(([name, values]) =>
    [values].flat().map((value): [string, string] => [name, `${value}`]),
  );
  const body = [204, 205, 304].includes(status) ? null : Readable.toWeb(written);
  return new Response(body as BodyInit | null, { status, headers });
}
