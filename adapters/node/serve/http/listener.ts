// Sends each HTTP request to what serves it.

import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { errorAnswer, jsonAnswer, loggedError } from "../../../../host/gate/answers.ts";
import { serve, toResponse } from "../../../../host/gate/fetch/serve.ts";
import { isForwardAuth } from "../../../../host/gate/forward-auth/decide.ts";
import { ORIGINAL } from "../../../../host/gate/forward-auth/proxies.ts";
import { decideCors } from "../../../../host/gate/http/cors.ts";
import { RequestError } from "../../../../host/gate/request-error.ts";
import { mcpServerAt } from "../../../../host/gate/router.ts";
import { sendAnswer } from "../../http/answer.ts";
import { serveForwardAuth } from "../forward-auth.ts";
import type { Endpoint } from "../mcp/endpoint.ts";
import type { ServeSettings } from "../settings.ts";
import { forbiddenHost, isAllowedHost } from "./host-check.ts";
import { Incoming } from "./incoming.ts";
import { METRICS_PATH, type Scraping } from "./scrape.ts";

const EXCHANGE_PATHS = ["/token", "/.well-known/jwks.json"];

/** @param allowedHosts Beside those of loopback. Unset if any `Host` will do. */
export function listenerFor(
  settings: ServeSettings,
  endpoints: ReadonlyMap<string, Endpoint>,
  allowedHosts: readonly string[] | undefined,
  scraping: Scraping | undefined,
): RequestListener {
  const { router, httpGate, exchange, forwardAuth } = settings;
  const serveOther = onFetchApi((request) => serve(httpGate, request));
  const serveExchange = exchange && onFetchApi(exchange.fetch);

  async function route(message: IncomingMessage, response: ServerResponse): Promise<void> {
    const request = new Incoming(message, response, httpGate.memoryBytes);
    const { method, path } = request;
    const isRead = method === "GET" || method === "HEAD";
    // Under any `Host`: a scraper comes by the instance's address, and a web page has no secret.
    // Envoy must get no answer here, since it would take the 200 for a yes.
    if (scraping && isRead && path === METRICS_PATH && !request.header(ORIGINAL))
      return sendAnswer(response, await scraping.answer(request.header));
    // Before the rest, since a proxy would take the 200 of any open path for a yes.
    if (isForwardAuth(forwardAuth, path))
      return await serveForwardAuth(settings, forwardAuth, message, response);
    if (allowedHosts && !isAllowedHost(message.headers.host ?? "", allowedHosts))
      throw forbiddenHost();
    if (isRead && path === "/healthz")
      return sendAnswer(response, jsonAnswer(200, '{"status":"ok"}'));

    const endpoint = mcpServerAt(endpoints, path);
    const isExchange = serveExchange && EXCHANGE_PATHS.includes(path);
    if (!endpoint && !isExchange) return await serveOther(message, response);

    if (router.cors) {
      const { isPreflight, headers } = decideCors(router.cors, request);
      response.setHeader("vary", "Origin");
      for (const [name, value] of headers) response.setHeader(name, value);
      if (isPreflight) return void response.writeHead(204).end();
    }
    await (endpoint
      ? endpoint.serve(router, request, response)
      : serveExchange?.(message, response));
  }

  return (message, response) =>
    void route(message, response).catch((error: unknown) => {
      const answer = errorAnswer(loggedError(router.log, error));
      if (response.headersSent) response.destroy();
      else sendAnswer(response, answer);
    });
}

/** What is not MCP goes through the same code as at any other gate. */
function onFetchApi(handle: (request: Request) => Promise<Response>) {
  const unreadable = new RequestError(400, "invalid_request", "the request makes no URL");
  return getRequestListener(handle, {
    overrideGlobalObjects: false,
    errorHandler: () => toResponse(errorAnswer(unreadable)),
  });
}
