import { RequestError } from "./request-error.ts";

/** A 429: nothing has run or been spent, and the same request may be made again later. */
export class LimitReached extends RequestError {
  /** Whole seconds, as `Retry-After` has them. */
  readonly retryAfter: number;

  constructor(code: string, message: string, retryAfter: number) {
    super(429, code, message);
    this.retryAfter = retryAfter;
  }
}

/** The seconds to put in the `Retry-After` of an error's answer, if it has one. */
export function retryAfterOf(error: RequestError): number | undefined {
  if (error instanceof LimitReached) return error.retryAfter;
  return error.status === 503 ? 1 : undefined;
}
