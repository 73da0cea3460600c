// Response streaming, where the runtime calls a handler with `(event, stream, context)`.

import type { HttpResult } from "./http-event.ts";

/** As much of the runtime's stream as a refusal needs. It is no instance of `Writable`. */
export interface ResponseStream {
  write(chunk: string): unknown;
  end(): unknown;
}

/** A global of Lambda's Node runtime. */
declare const awslambda: {
  readonly HttpResponseStream: { from(stream: ResponseStream, head: object): ResponseStream };
};

export function isResponseStream(value: unknown): value is ResponseStream {
  return typeof (value as Partial<ResponseStream> | undefined)?.write === "function";
}

export function sendResult(
  stream: ResponseStream,
  { statusCode, headers, body }: HttpResult,
): void {
  const response = awslambda.HttpResponseStream.from(stream, { statusCode, headers });
  // The runtime sends the status before the first `write`. With `end(body)` alone it would be 200.
  response.write(body);
  response.end();
}

/** `awslambda.streamifyResponse` marks a handler with symbols, which its wrapper has to bear too. */
export function withMarksOf<T extends object>(handler: object, wrapper: T): T {
  for (const mark of Object.getOwnPropertySymbols(handler)) {
    if (mark.description?.startsWith("aws.lambda.runtime.handler."))
      Reflect.set(wrapper, mark, Reflect.get(handler, mark));
  }
  return wrapper;
}
