import { type Bytes, joinBytes } from "../../crypto/bytes.ts";
import { noAnswer } from "./upstream.ts";

/** Is told how much of a message has come. After a no the rest of it passes unread; a throw breaks it off. */
export type MayHold = (size: number, heldText: () => string) => boolean;

/**
 * The whole body; or, once `mayHold` says no to its size, a stream of it from its start.
 *
 * @throws {RequestError}
 */
export async function holdReply(
  body: ReadableStream<Uint8Array>,
  mayHold: MayHold,
): Promise<Bytes | ReadableStream<Uint8Array>> {
  const reader = body.getReader();
  const chunks: Uint8Array[] = [];
  const heldText = (): string => new TextDecoder().decode(joinBytes(chunks));
  try {
    for (let size = 0; mayHold(size, heldText); ) {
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
