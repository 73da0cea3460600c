import type { IncomingMessage, ServerResponse } from "node:http";
import { Body } from "../../../../host/gate/fetch/body.ts";
import type { HeaderReader } from "../../../../host/gate/http/headers.ts";
import { type Pairs, parseQuery } from "../../../../host/gate/http/query.ts";
import type { GateRequest, ParseBody } from "../../../../host/gate/http/request.ts";
import { ClientRequest } from "../../http/client-request.ts";

/** What `ask` is told beside the call and the verdict. */
export interface ServeContext {
  readonly request: Pick<ClientRequest, "method" | "url" | "headers" | "signal" | "roots">;
}

/** A request of `node:http`, for the pipeline. */
export class Incoming implements GateRequest<ServeContext> {
  readonly method: string;
  readonly origin: string;
  readonly path: string;
  readonly header: HeaderReader;
  readonly context: ServeContext;
  /** Must be released. */
  readonly body: Body;
  readonly #query: string;

  constructor(message: IncomingMessage, response: ServerResponse, memoryBytes: number) {
    const { url = "", headers } = message;
    const request = new ClientRequest(message, response);
    const queryAt = url.indexOf("?");
    this.method = request.method;
    this.origin = `http://${headers.host}`;
    this.path = queryAt < 0 ? url : url.slice(0, queryAt);
    this.header = (name) => headers[name] as string | undefined;
    this.context = { request };
    this.body = new Body(request, memoryBytes);
    this.#query = queryAt < 0 ? "" : url.slice(queryAt + 1);
  }

  readQuery(): Pairs {
    return parseQuery(this.#query);
  }

  readBody<T>(limit: number, subject: string | undefined, parse: ParseBody<T>): Promise<T> {
    return this.body.read(limit, subject, parse);
  }
}
