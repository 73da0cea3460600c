// What grants ask about a call. Each is read from the arguments once, since a holder can write
// thousands of grants.

import { isPlainObject } from "#core";
import type { ActionCall } from "../action/call.ts";
import type { Operation } from "../config/operation.ts";
import { stringsIn } from "../patterns.ts";
import { type Amount, statedAmount } from "./amount.ts";

export interface CallReadings {
  /** Those in the operation's `regex_field`, or in all the arguments if it names none. */
  strings(): readonly string[];
  keysAndValues(): readonly string[];
  statedAmount(): Amount | undefined;
}

export function readingsOf(call: ActionCall, operation: Operation): CallReadings {
  const { arguments: args } = call;
  const { regex_field: field } = operation;
  const members = isPlainObject(args) ? args : {};
  return {
    strings: once(() => stringsIn(field === undefined ? args : members[field])),
    keysAndValues: once(() => {
      const found: string[] = [];
      return stringsIn(args, found, found);
    }),
    statedAmount: once(() => statedAmount(args, operation, call.governed_intent)),
  };
}

function once<T>(read: () => T): () => T {
  let known: { readonly value: T } | undefined;
  return () => {
    known ??= { value: read() };
    return known.value;
  };
}
