// A request's body, read only when there is room for it. Until then it stays with its sender.

import { readBody } from "../../host/gate/fetch/read-body.ts";
import { takesNoBody } from "../../host/gate/http/request.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import { TIMED_OUT, within } from "../../host/kernel/deadline.ts";
import type { WaitingRoom } from "../concurrency/waiting-room.ts";
import { BODY_BYTES } from "../limits.ts";

/** A body this small is read at once. It waits for room only to be parsed. */
const SMALL_BYTES = 65_536;

/** However it is made up, a body this small takes about as much memory as its connection. */
const UNCOUNTED_BYTES = 4096;

/** For a large body to arrive, while others may be waiting for its room. */
const ARRIVAL_SECONDS = 60;

const NOTHING = new Uint8Array(0);

/** NaN if it does not say. */
function declaredLength({ headers }: Request): number {
  return Number(headers.get("content-length") ?? Number.NaN);
}

/** What the Worker passes on. A large body goes unread: only its tenant knows when there is room. */
export async function bodyToForward(request: Request): Promise<BodyInit | null> {
  const length = declaredLength(request);
  const isReadHere = length <= SMALL_BYTES || length > BODY_BYTES || takesNoBody(request.method);
  if (request.body === null || !isReadHere) return request.body;
  const bytes = await readBody(request, BODY_BYTES);
  // A GET may say that its length is 0, but cannot be given even an empty body.
  return bytes.length === 0 ? null : (bytes as BodyInit);
}

/** Before a refusal, which a client that is still sending would see only as a broken connection. */
export async function discardBody(request: Request): Promise<void> {
  if (request.body === null || request.bodyUsed || declaredLength(request) > BODY_BYTES) return;
  let left = BODY_BYTES;
  try {
    for await (const chunk of request.body) {
      left -= chunk.length;
      if (left < 0) return;
    }
  } catch {
    // The client has gone.
  }
}

export class Upload {
  bytes: Uint8Array = NOTHING;
  readonly #room: WaitingRoom;
  readonly #owner: string;
  #held = 0;

  constructor(room: WaitingRoom, owner: string) {
    this.#room = room;
    this.#owner = owner;
  }

  /** @throws {RequestError} */
  async read(request: Request): Promise<void> {
    const length = declaredLength(request);
    if (request.body === null) return;
    if (length > SMALL_BYTES && length <= BODY_BYTES) await this.#hold(length);
    // Only a body of unknown length asks for room on the way.
    const reading = readBody(request, BODY_BYTES, async (most) => {
      if (Number.isNaN(length)) await this.#hold(most);
    });
    const bytes = await (this.#held > 0 ? within(ARRIVAL_SECONDS * 1000, reading) : reading);
    if (bytes === TIMED_OUT)
      throw new RequestError(
        408,
        "body_too_slow",
        `the request body took over ${ARRIVAL_SECONDS} s`,
      );
    if (bytes.length > UNCOUNTED_BYTES) await this.#hold(bytes.length);
    this.bytes = bytes;
  }

  /** For when nothing refers any more to what was parsed from it. */
  release(): void {
    this.bytes = NOTHING;
    if (this.#held > 0) this.#room.give(this.#owner, this.#held);
    this.#held = 0;
  }

  /** Not a 429: the unread body may be a retry, or an admin's. */
  async #hold(bytes: number): Promise<void> {
    if (this.#held !== 0) return;
    if (!(await this.#room.take(this.#owner, bytes)))
      throw new RequestError(
        503,
        "overloaded",
        "the shell has no room for this body, and has not read it",
      );
    this.#held = bytes;
    // workerd looks at its sockets only when it has nothing else to do. A line of bodies that have
    // already arrived would keep it from every other request, and from tools' answers.
    if (bytes > SMALL_BYTES) await new Promise((resolve) => setTimeout(resolve, 1));
  }
}
