import type { Context, MiddlewareHandler } from "hono";
import type { StatusCode } from "hono/utils/http-status";
import type { Question } from "../../host/authority/contract.ts";
import type { Log } from "../../host/gate/decision-log.ts";
import { checkedReply } from "../../host/gate/fetch/app-reply.ts";
import { decideAppRequest } from "../../host/gate/fetch/app-request.ts";
import type { FetchContext } from "../../host/gate/fetch/options.ts";
import type { HeaderReader } from "../../host/gate/http/headers.ts";
import { headerChangesFor, ON_PUBLIC_PATHS } from "../../host/gate/middleware/headers.ts";
import {
  type MiddlewareOptions,
  readMiddlewareOptions,
} from "../../host/gate/middleware/settings.ts";
import { rechecks } from "../../host/gate/recheck.ts";
import { handOn, openBody } from "./request.ts";

/** What `authorize` is told beside the call and the verdict. */
export interface HonoContext extends FetchContext {
  readonly c: Context;
}

export type CapgateOptions = MiddlewareOptions<HonoContext>;

declare module "hono" {
  interface ContextVariableMap {
    /** The call that was authorized, and its verdict. Unset on a public path. */
    capgate: Question;
  }
}

/** In Node, making a request's `signal` costs as much as its check, so only a longer wait asks for it. */
const SHORT_WAIT_MS = 50;

export function middlewareFor(options: CapgateOptions, defaultLog: Log): MiddlewareHandler {
  const gate = readMiddlewareOptions(options, defaultLog);
  return async function capgate(c, next) {
    const { raw: request } = c.req;
    const { method, url, headers } = request;
    const pathAt = url.indexOf("/", url.indexOf("//") + 2);
    const header: HeaderReader = (name) => headers.get(name);
    const added: [name: string, value: string][] = [];
    const startedAt = Date.now();
    const decided = await decideAppRequest(gate, {
      method,
      origin: url.slice(0, pathAt),
      url: url.slice(pathAt),
      header,
      wasChecked: c.get("capgate") !== undefined,
      context: { request, c, waitUntil: (work) => waitUntil(c, work) },
      openBody: () => openBody(c.req),
      isOver: () =>
        Date.now() - startedAt > SHORT_WAIT_MS && (c.finalized || request.signal.aborted),
      appendToReply: (name, value) => added.push([name, value]),
    });

    if (decided === "public") {
      handOn(c.req, ON_PUBLIC_PATHS, "unread");
      await next();
    } else if (decided.mayRun) {
      const { call, verdict, outgoing, relay } = decided;
      handOn(c.req, headerChangesFor(decided, header), outgoing.content);
      if (call) c.set("capgate", { call, verdict });
      await next();
      if (relay) replaceReply(c, new Response(c.res.body, c.res));
      if (relay || rechecks(gate)) replaceReply(c, await checkedReply(gate, decided, c.res));
    } else
      c.res = c.newResponse(decided.body || null, decided.status as StatusCode, decided.headers);
    for (const [name, value] of added) appendHeader(c, name, value);
  };
}

/** Hono would otherwise copy the old reply's headers over the new one's. */
function replaceReply(c: Context, response: Response): void {
  if (response === c.res) return;
  c.res = undefined;
  c.res = response;
}

function appendHeader(c: Context, name: string, value: string): void {
  try {
    c.res.headers.append(name, value);
  } catch {
    // The headers of what `fetch` gave cannot be changed. This copies the whole reply.
    c.header(name, value, { append: true });
  }
}

/** Outside Workers, Hono throws for the context, and work goes on by itself. */
function waitUntil(c: Context, work: Promise<unknown>): void {
  try {
    c.executionCtx.waitUntil(work);
  } catch {}
}
