// The extension's own requests. Not by `fetch`, which is slow to load and gives up on a response
// after five minutes, while a poll lasts as long as the environment is idle.

import {
  type IncomingHttpHeaders,
  type IncomingMessage,
  type RequestOptions,
  request,
} from "node:http";
import { text } from "node:stream/consumers";

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

/** Follows no redirect. An `https:` URL needs an agent of `node:https`. */
export async function send(url: URL, options: RequestOptions, body?: string): Promise<Reply> {
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, options, resolve).on("error", reject).end(body);
  });
  return {
    status: response.statusCode as number,
    headers: response.headers,
    body: await text(response),
  };
}
