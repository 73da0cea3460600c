// The strings of a call that patterns search. They are found once, however many constraints ask.

import { isPlainObject } from "#core";
import { stringsIn } from "../patterns.ts";

export class CallTexts {
  readonly #args: unknown;
  readonly #field: string | undefined;
  #inField: string[] | undefined;
  #keysAndValues: string[] | undefined;

  /** @param field The operation's `regex_field`. */
  constructor(args: unknown, field: string | undefined) {
    this.#args = args;
    this.#field = field;
  }

  /** Or in all the arguments, if the operation names no field. */
  inField(): readonly string[] {
    const members = isPlainObject(this.#args) ? this.#args : {};
    this.#inField ??= stringsIn(this.#field === undefined ? this.#args : members[this.#field]);
    return this.#inField;
  }

  keysAndValues(): readonly string[] {
    const found: string[] = [];
    this.#keysAndValues ??= stringsIn(this.#args, found, found);
    return this.#keysAndValues;
  }
}
