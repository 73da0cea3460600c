// A reverse proxy's question on `node:http`, where no URL parser has changed what it asked.

import type { IncomingMessage, ServerResponse } from "node:http";
import { answerProxy } from "../../../host/gate/forward-auth/decide.ts";
import type { ProxyName } from "../../../host/gate/forward-auth/proxies.ts";
import { sendAnswer } from "../http/answer.ts";
import { Incoming } from "./http/incoming.ts";
import type { ServeSettings } from "./settings.ts";

/** It takes any `Host`: proxies pass on the client's, and a page that rebinds a name can run nothing. */
export async function serveForwardAuth(
  { router, httpGate }: ServeSettings,
  proxy: ProxyName,
  message: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const incoming = new Incoming(message, response, httpGate.memoryBytes);
  const { request } = incoming.context;
  try {
    const answer = await answerProxy(router, proxy, {
      method: incoming.method,
      origin: incoming.origin,
      header: incoming.header,
      headers: new Map(Object.entries(message.headers).map(([name, value]) => [name, `${value}`])),
      target: message.url as string,
      readBody: (...how) => incoming.readBody(...how),
      contextFor: (method, url) => ({
        request: {
          method,
          url,
          headers: request.headers,
          roots: undefined,
          get signal() {
            return request.signal;
          },
        },
      }),
    });
    sendAnswer(response, answer);
  } finally {
    incoming.body.release();
  }
}
