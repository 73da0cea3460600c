import { InputError } from "./json/value.ts";

/** Runs `read`, and puts the name of what was read before any complaint about it. */
export function naming<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${name}: ${error.message}`) : error;
  }
}
