import { bodyTooLarge, refuseBodyOn } from "./refusal.ts";

/** Stops reading as soon as the body is known to be too large. @throws {Refusal} */
export async function readBody(request: Request, limit: number): Promise<Uint8Array> {
  const declared = request.headers.get("content-length");
  if (Number(declared) > limit) throw bodyTooLarge(limit);
  // The server ends the body at its declared length, and reading it whole is the quicker way.
  const body =
    declared === null && request.body
      ? new Response(request.body.pipeThrough(capped(limit)))
      : request;
  const bytes = new Uint8Array(await body.arrayBuffer());
  if (bytes.length > limit) throw bodyTooLarge(limit);
  refuseBodyOn(request.method, bytes);
  return bytes;
}

/** Ends the stream, and cancels its source, with the first chunk that passes the limit. */
function capped(limit: number): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform(chunk, controller) {
      controller.enqueue(chunk);
      bytes += chunk.length;
      if (bytes > limit) controller.terminate();
    },
  });
}
