import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { EVALUATE_PATH } from "../../../host/gate/http/envelope.ts";
import type { HeaderReader } from "../../../host/gate/http/headers.ts";
import { asRequestError, bodyTooLarge, RequestError } from "../../../host/gate/request-error.ts";
import type { KernelLimits } from "../../../host/kernel/options.ts";

/** Gives JSON text. */
export type Evaluate = (body: Uint8Array, header: HeaderReader) => Promise<string>;

const HEALTH_PATHS = ["/health", "/chio/health"];

export function createExtensionServer(evaluate: Evaluate, limits: KernelLimits): Server {
  async function answer(request: IncomingMessage): Promise<string> {
    const path = request.url?.split("?", 1)[0] ?? "";
    if (request.method === "POST" && path === EVALUATE_PATH) {
      return await evaluate(await readBody(request, limits.argumentBytes), (name) =>
        request.headers[name]?.toString(),
      );
    }
    if (request.method === "GET" && HEALTH_PATHS.includes(path))
      return '{"status":"ok","extension":"chio"}';
    throw new RequestError(404, "not_found", `${request.method} ${path}`);
  }

  // Room for a token and its parent, each in base64. Time-outs are off, because the environment
  // freezes between invocations and they would all fire as it thaws.
  const options = {
    maxHeaderSize: 4 * limits.tokenBytes + 16_384,
    keepAliveTimeout: 0,
    headersTimeout: 0,
    requestTimeout: 0,
  };
  return createServer(options, (request, response) => {
    answer(request).then(
      (json) => send(response, 200, json),
      (error: unknown) =>
        send(response, asRequestError(error).status, JSON.stringify(asRequestError(error))),
    );
  });
}

/** Past the limit the rest is discarded as it arrives, so that the client gets to read the refusal. */
function readBody(request: IncomingMessage, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(request.headers["content-length"]) > limit) return reject(bodyTooLarge(limit));
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= limit) chunks.push(chunk);
      else reject(bodyTooLarge(limit));
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", () =>
      reject(new RequestError(400, "body_read_error", "the request body was cut short")),
    );
  });
}

function send(response: ServerResponse, status: number, body: string): void {
  response
    .writeHead(status, {
      "content-type": "application/json",
      "content-length": Buffer.byteLength(body),
    })
    .end(body);
}
