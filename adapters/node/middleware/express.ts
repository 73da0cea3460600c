// `capgate/express`

import type { NextFunction, Request, RequestHandler, Response } from "express";
import type { Question } from "../../../host/authority/contract.ts";
import type { Answer } from "../../../host/gate/answers.ts";
import { batchedLog } from "../../../host/gate/batched-log.ts";
import {
  type MiddlewareOptions,
  readMiddlewareOptions,
} from "../../../host/gate/middleware/settings.ts";
import { sendAnswer } from "../http/answer.ts";
import { check, type NodeContext, type Passage } from "./check.ts";

export type { LogEntry } from "../../../host/gate/decision-log.ts";
export type { Route } from "../../../host/gate/http/routes.ts";
export type { Question };
export type CapgateOptions = MiddlewareOptions<NodeContext<Request>>;

declare global {
  namespace Express {
    interface Request {
      /** The call that was authorized, and its verdict. Unset on a public path. */
      capgate: Question;
    }
  }
}

/**
 * Middleware that lets a request go on only if a token covers it and the authority says yes.
 *
 * @throws {TypeError} on a bad option.
 */
export function capgate(options: CapgateOptions): RequestHandler {
  const gate = readMiddlewareOptions(options, batchedLog);
  return function capgate(req, res, next) {
    useSharedShape(req);
    refreshQuery(req);
    check(gate, new ExpressPassage(req, res, next)).catch(next);
  };
}

/**
 * Express leaves each request with a hidden class of its own, so V8 looks up every property the slow
 * way, and starts again when one is added. A deletion makes it a dictionary, which is quicker.
 */
function useSharedShape(req: Request): void {
  const { baseUrl } = req;
  delete (req as Partial<Request>).baseUrl;
  req.baseUrl = baseUrl;
}

/** Express 4 parses the query once, so after a rewrite the handler would get one that is not checked. */
function refreshQuery(req: Request): void {
  const { url, originalUrl } = req;
  if (url === originalUrl || !Object.hasOwn(req, "query") || queryIn(url) === queryIn(originalUrl))
    return;
  Reflect.set(req, "query", req.app.get("query parser fn")(queryIn(url)));
}

function queryIn(url: string): string {
  return url.replace(/^[^?]*\??/, "");
}

class ExpressPassage implements Passage<Request> {
  readonly req: Request;
  readonly message: Request;
  readonly response: Response;
  readonly url: string;
  readonly next: NextFunction;

  constructor(req: Request, res: Response, next: NextFunction) {
    this.req = req;
    this.message = req;
    this.response = res;
    this.url = routedUrl(req);
    this.next = next;
  }

  /** A parser skips a type that it does not know, and the handler would then miss these arguments. */
  setJson(text: string): void {
    this.req.body = JSON.parse(text);
  }

  answer(answer: Answer): void {
    sendAnswer(this.response, answer);
  }
}

/** Not simply `originalUrl`, since Express routes by what earlier middleware has made of that. */
function routedUrl({ baseUrl, url, originalUrl }: Request): string {
  if (!baseUrl) return url;
  // A mount drops a doubled slash, and a later router would see it again.
  if (/^[^?]*\/\//.test(originalUrl)) return originalUrl;
  // To a mount at `/api`, both `/api` and `/api/` are `/`.
  const hasAddedSlash = /^\/(\?|$)/.test(url) && !/^[^?]*\/(\?|$)/.test(originalUrl);
  return baseUrl + (hasAddedSlash ? url.slice(1) : url);
}
