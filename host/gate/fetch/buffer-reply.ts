import { type Bytes, joinBytes } from "../../crypto/bytes.ts";
import type { MayBuffer } from "../mcp/reply-text.ts";
import { noAnswer } from "./upstream.ts";

/**
 * The whole body; or, once `mayBuffer` says no to its size, a stream of it from its start.
 *
 * @throws {RequestError}
 */
export async function bufferReply(
  body: ReadableStream<Uint8Array>,
  mayBuffer: MayBuffer,
): Promise<Bytes | ReadableStream<Uint8Array>> {
  const reader = body.getReader();
  const chunks: Uint8Array[] = [];
  const bufferedText = (): string => new TextDecoder().decode(joinBytes(chunks));
  try {
    for (let size = 0; mayBuffer(size, bufferedText); ) {
      const { done, value } = await reader.read().catch((error: unknown) => {
        throw noAnswer(error, "the upstream's reply broke off");
      });
      if (done) return joinBytes(chunks);
      chunks.push(value);
      size += value.length;
    }
  } catch (error) {
    reader.cancel().catch(() => undefined);
    throw error;
  }
  reader.releaseLock();
  return body.pipeThrough(
    new TransformStream({
      start(controller) {
        for (const chunk of chunks.splice(0)) controller.enqueue(chunk);
      },
      transform: (chunk, controller) => controller.enqueue(chunk),
    }),
  );
}
