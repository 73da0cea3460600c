import { InputError } from "./json/value.ts";

/** A fault in one of several inputs. `prefix` says which. */
export class PrefixedError extends InputError {
  readonly prefix: string;
  readonly fault: string;

  constructor(prefix: string, fault: string) {
    super(`${prefix}: ${fault}`);
    this.prefix = prefix;
    this.fault = fault;
  }
}

/** Runs `read`, and puts the name of what was read before any complaint about it. */
export function prefixErrors<T>(prefix: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new PrefixedError(prefix, error.message) : error;
  }
}
