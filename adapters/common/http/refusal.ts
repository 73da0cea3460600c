/** A request that is not evaluated at all, with the status and the JSON that say why. */
export class Refusal extends Error {
  override name = "Refusal";
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }

  toJSON(): { readonly error: string; readonly message: string } {
    return { error: this.code, message: this.message };
  }
}

export function bodyTooLarge(limit: number): Refusal {
  return new Refusal(413, "limit_exceeded", `the request body is larger than ${limit} bytes`);
}

/** A server would ignore it, so it could satisfy a check with arguments that the tool never gets. */
export function refuseBodyOn(method: string, body: Uint8Array): void {
  if (body.length > 0 && (method === "GET" || method === "HEAD"))
    throw new Refusal(400, "unexpected_body", `${method} takes no body`);
}

/** Anything else that was thrown may quote the request, so its message is not passed on. */
export function asRefusal(error: unknown): Refusal {
  return error instanceof Refusal
    ? error
    : new Refusal(500, "internal_error", "the request could not be evaluated");
}
