import { messageOf } from "#core";

/** Chio's binding throws a plain object, and its callers test `code`. */
export function fail(code: string, message: string): never {
  throw { code, message };
}

/** Runs `read`, and turns whatever it throws into Chio's error. */
export function failingAs<T>(code: string, label: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    return fail(code, label + messageOf(error));
  }
}
