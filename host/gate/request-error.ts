/** A request that cannot be served, with the status and the JSON that say why. */
export class RequestError extends Error {
  override name = "RequestError";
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

export function bodyTooLarge(limit: number): RequestError {
  return new RequestError(413, "limit_exceeded", `the request body is larger than ${limit} bytes`);
}

export function upstreamFailed(why: string): RequestError {
  return new RequestError(502, "upstream_failed", `${why}; the call may have run`);
}

/** Anything else that was thrown may quote the request, so its message is not passed on. */
export function asRequestError(error: unknown): RequestError {
  return error instanceof RequestError
    ? error
    : new RequestError(500, "internal_error", "the request could not be evaluated");
}
