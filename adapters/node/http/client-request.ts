// The parts of a fetch `Request` that the gate and an authority use, on `node:http`. Each is made
// only when it is asked for, since a real `Request` costs more than checking the call.

import type { IncomingMessage, ServerResponse } from "node:http";
import type { BodySource, ChunkReader } from "../../../host/gate/fetch/read-body.ts";

export class ClientRequest implements BodySource {
  readonly method: string;
  readonly headers: BodySource["headers"];
  /** Where the server may start this request's relative paths, beside its own folders. */
  roots: (() => readonly string[]) | undefined;
  readonly #message: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #path: string | undefined;
  #signal: AbortSignal | undefined;

  /** @param path With its query, if a framework has cut a mount's prefix from the message's. */
  constructor(message: IncomingMessage, response: ServerResponse, path = message.url) {
    this.method = message.method as string;
    this.headers = { get: (name) => message.headers[name.toLowerCase()]?.toString() ?? null };
    this.#message = message;
    this.#response = response;
    this.#path = path;
  }

  get url(): string {
    const { headers } = this.#message;
    return `http://${headers.host ?? headers[":authority"]}${this.#path}`;
  }

  /** Aborts when the client leaves before it has its answer. */
  get signal(): AbortSignal {
    if (this.#signal !== undefined) return this.#signal;
    const controller = new AbortController();
    if (this.#message.socket.destroyed) controller.abort();
    this.#response.once("close", () => this.#response.writableFinished || controller.abort());
    this.#signal = controller.signal;
    return this.#signal;
  }

  get body(): BodySource["body"] {
    const { headers } = this.#message;
    const hasBody = "content-length" in headers || "transfer-encoding" in headers;
    return hasBody ? { getReader: () => readerOf(this.#message) } : null;
  }

  arrayBuffer(): Promise<Uint8Array> {
    const message = this.#message;
    return new Promise((resolve, reject) => {
      if (message.destroyed) return reject(message.errored);
      // One buffer, since a list of chunks could be thousands of objects of one byte each.
      const bytes = Buffer.allocUnsafe(Number(message.headers["content-length"] ?? 0));
      let size = 0;
      message.on("data", (chunk: Buffer) => {
        size += chunk.copy(bytes, size);
      });
      message.on("end", () => resolve(bytes.subarray(0, size)));
      message.on("error", reject);
    });
  }
}

function readerOf(message: IncomingMessage): ChunkReader {
  // Destroying the request would close the connection before the client has been told why.
  const chunks = message.iterator({ destroyOnReturn: false });
  return {
    read: () => chunks.next(),
    async cancel() {
      await chunks.return?.();
      message.resume();
    },
  };
}
