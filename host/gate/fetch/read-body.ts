import { TIMED_OUT, within } from "../../kernel/deadline.ts";
import { checkBody, takesNoBody, unexpectedBody } from "../http/request.ts";
import { bodyTooLarge, RequestError } from "../request-error.ts";

/** A body this small is read without asking. */
const SMALL_BYTES = 65_536;

/** A larger one takes up room that others may be waiting for, so it must keep coming. */
const GRACE_MS = 10_000;
const LEAST_BYTES_PER_MS = 16;

/** What reading a body takes. A `Request` has it all, and a host on `node:http` supplies its own. */
export interface BodySource {
  readonly method: string;
  readonly headers: { get(name: string): string | null };
  readonly body: { getReader(): ChunkReader } | null;
  arrayBuffer(): Promise<ArrayBuffer | Uint8Array>;
}

export interface ChunkReader {
  read(): Promise<{ readonly done: true } | { readonly done?: false; readonly value: Uint8Array }>;
  cancel(): Promise<void>;
}

type MakeRoom = (bytes: number) => Promise<void>;

/**
 * Stops reading as soon as the body is known to be too large.
 *
 * @param makeRoom Is waited for before more than a small body is read.
 * @throws {RequestError}
 */
export async function readBody(
  request: BodySource,
  limit: number,
  makeRoom?: MakeRoom,
): Promise<Uint8Array> {
  const declared = Number(request.headers.get("content-length") ?? Number.NaN);
  if (declared > limit) throw bodyTooLarge(limit);
  // Some servers hide such a body from a `Request`.
  if (declared > 0 && takesNoBody(request.method)) throw unexpectedBody(request.method);
  // The server ends the body at its declared length, and reading it whole is the quicker way.
  const bytes =
    declared <= SMALL_BYTES || request.body === null
      ? new Uint8Array(await request.arrayBuffer())
      : await readStream(request.body.getReader(), declared || limit, makeRoom);
  return checkBody(request.method, bytes, limit);
}

async function readStream(
  reader: ChunkReader,
  most: number,
  makeRoom: MakeRoom | undefined,
): Promise<Uint8Array> {
  // One buffer, since a list of chunks could be a million objects of one byte each.
  let buffer: Uint8Array = new Uint8Array(0);
  let size = 0;
  let roomMadeAt: number | undefined;
  try {
    for (;;) {
      const chunk = await (roomMadeAt === undefined
        ? reader.read()
        : within(patienceFor(size, roomMadeAt), reader.read()));
      if (chunk === TIMED_OUT)
        throw new RequestError(
          408,
          "body_too_slow",
          "the request body stalled, or came at under 16 kB a second",
        );
      if (chunk.done) return buffer.subarray(0, size);
      const end = size + chunk.value.length;
      if (end > most) throw bodyTooLarge(most);
      if (end > SMALL_BYTES && roomMadeAt === undefined) {
        await makeRoom?.(most);
        roomMadeAt = Date.now();
      }
      if (end > buffer.length) buffer = resized(buffer, Math.min(size === 0 ? end : 4 * end, most));
      buffer.set(chunk.value, size);
      size = end;
    }
  } catch (error) {
    reader.cancel().catch(() => undefined);
    throw error;
  }
}

/** Milliseconds to wait for the next chunk. */
function patienceFor(size: number, startedAt: number): number {
  const lead = size / LEAST_BYTES_PER_MS - (Date.now() - startedAt);
  return GRACE_MS + Math.min(lead, 0);
}

function resized(bytes: Uint8Array, length: number): Uint8Array {
  const larger = new Uint8Array(length);
  larger.set(bytes);
  return larger;
}
