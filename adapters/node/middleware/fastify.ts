// `capgate/fastify`

import type { FastifyInstance, FastifyPluginAsync, FastifyReply, FastifyRequest } from "fastify";
import type { Question } from "../../../host/authority/contract.ts";
import type { Answer } from "../../../host/gate/answers.ts";
import { batchedLog } from "../../../host/gate/batched-log.ts";
import {
  type MiddlewareOptions,
  readMiddlewareOptions,
} from "../../../host/gate/middleware/settings.ts";
import { check, type NodeContext, type Passage } from "./check.ts";

export type { LogEntry } from "../../../host/gate/decision-log.ts";
export type { Route } from "../../../host/gate/http/routes.ts";
export type { Question };
export type CapgateOptions = MiddlewareOptions<NodeContext<FastifyRequest>>;

declare module "fastify" {
  interface FastifyRequest {
    /** The call that was authorized, and its verdict. Unset on a public path. */
    capgate: Question;
  }
}

/** Without this, Fastify would keep a plugin's hooks to that plugin's own routes. */
const AS_PLUGIN = { [Symbol.for("skip-override")]: true };

/**
 * A plugin that lets a request go on only if a token covers it and the authority says yes.
 *
 * @throws {TypeError} on a bad option.
 */
export function capgate(options: CapgateOptions): FastifyPluginAsync;
/** For `app.register(capgate, options)`. */
export function capgate(app: FastifyInstance, options: CapgateOptions): Promise<void>;
export function capgate(first: CapgateOptions | FastifyInstance, options?: CapgateOptions) {
  if (options === undefined) return pluginFor(first as CapgateOptions);
  return (async () => await pluginFor(options)(first as FastifyInstance, {}))();
}
Object.assign(capgate, AS_PLUGIN);

function pluginFor(options: CapgateOptions): FastifyPluginAsync {
  const gate = readMiddlewareOptions(options, batchedLog);
  return Object.assign(async function capgate(app: FastifyInstance): Promise<void> {
    const { useSemicolonDelimiter, routerOptions } = app.initialConfig;
    const endsAtSemicolon = Boolean(
      useSemicolonDelimiter || Object(routerOptions).useSemicolonDelimiter,
    );
    if (!app.hasRequestDecorator("capgate")) app.decorateRequest("capgate");
    // The first hook there is, since a plugin may answer in its own.
    app.addHook("onRequest", (request, reply, done) => {
      const url = endsAtSemicolon ? request.url.replace(/^([^?;]*);/, "$1?") : request.url;
      check(gate, new FastifyPassage(request, reply, url, done)).catch(done);
    });
  }, AS_PLUGIN);
}

class FastifyPassage implements Passage<FastifyRequest> {
  readonly req: FastifyRequest;
  readonly message: FastifyRequest["raw"];
  readonly response: FastifyReply["raw"];
  readonly url: string;
  readonly #reply: FastifyReply;
  readonly next: () => void;

  constructor(request: FastifyRequest, reply: FastifyReply, url: string, done: () => void) {
    this.req = request;
    this.message = request.raw;
    this.response = reply.raw;
    this.url = url;
    this.#reply = reply;
    this.next = done;
  }

  answer({ status, headers, body }: Answer): void {
    // Bytes, so that no serializer of the route's has a say.
    this.#reply.code(status).headers(headers).send(Buffer.from(body));
  }
}
