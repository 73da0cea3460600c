// A request of `node:http` has its headers twice: by name, and as the list in which they came.

import type { IncomingMessage } from "node:http";
import type { HeaderReader } from "../../../host/gate/http/headers.ts";
import type { HeaderChanges } from "../../../host/gate/middleware/headers.ts";

/** Node keeps only the first of these two, where the gate reads them all and refuses a list. */
export function headerReader({ headers, rawHeaders }: IncomingMessage): HeaderReader {
  return (name) => {
    const value = headers[name] as string | undefined;
    if (value === undefined || (name !== "content-type" && name !== "authorization")) return value;
    const first = indexOf(rawHeaders, name, 0);
    const second = first < 0 ? -1 : indexOf(rawHeaders, name, first + 2);
    return second < 0 ? value : `${value}, ${rawHeaders[second + 1]}`;
  };
}

export function changeHeaders(message: IncomingMessage, { own, isDropped }: HeaderChanges): void {
  const { headers } = message;
  for (const name in headers) if (isDropped(name, `${headers[name]}`)) dropHeader(message, name);
  for (const name in own) setHeader(message, name, own[name] as string);
}

export function setHeader(message: IncomingMessage, name: string, value: string): void {
  if (message.headers[name] === value) return;
  dropHeader(message, name);
  message.headers[name] = value;
  message.rawHeaders.push(name, value);
}

function dropHeader({ headers, rawHeaders }: IncomingMessage, name: string): void {
  delete headers[name];
  // Blanked, because Node has counted the list and reads that many.
  for (let at = indexOf(rawHeaders, name, 0); at >= 0; at = indexOf(rawHeaders, name, at + 2)) {
    rawHeaders[at] = "x-withheld";
    rawHeaders[at + 1] = "";
  }
}

function indexOf(rawHeaders: readonly string[], name: string, from: number): number {
  for (let at = from; at < rawHeaders.length; at += 2) {
    const given = rawHeaders[at] as string;
    if (given.length === name.length && given.toLowerCase() === name) return at;
  }
  return -1;
}
