// The reviewed list of what the shell can run.

import * as v from "valibot";
import {
  boolean,
  integer,
  matching,
  oneOf,
  optional,
  parse,
  record,
  text,
} from "../../host/gate/schema.ts";
import { KINDS } from "../guards/kinds.ts";
import { endpointFields } from "./endpoint.ts";
import type { Operation } from "./operation.ts";
import { mapOf, name, risk } from "./schemas.ts";

const toolName = matching(/^\w[\w./:-]{0,127}$/, "name of letters, digits and _ . / : -");

const amountField = v.pipe(
  record({
    field: text,
    currency: optional(matching(/^[A-Z]{3}$/, "currency code such as USD")),
    currency_field: optional(text),
  }),
  v.check(
    ({ currency, currency_field }) => (currency ?? currency_field) !== undefined,
    "missing currency or currency_field",
  ),
);

const operation: v.GenericSchema<unknown, Operation> = record({
  risk,
  review_route: optional(name),
  kind: optional(oneOf(KINDS)),
  amount: optional(v.lazy((value) => (value === false ? v.literal(false) : amountField))),
  seller_field: optional(text),
  regex_field: optional(text),
});

function actuator(tenant: string) {
  return record({
    ...endpointFields(tenant),
    type: oneOf(["http", "mcp"]),
    /** Whether a second call with the same `Idempotency-Key` is sure to do nothing more. */
    idempotent: v.optional(boolean, false),
    rail_id: optional(name),
    timeout_seconds: v.optional(integer(1, 600), 30),
    protocol_version: optional(oneOf(["2025-11-25", "2026-07-28"])),
    operations: mapOf(toolName, operation),
  });
}

export type Actuator = v.InferOutput<ReturnType<typeof actuator>>;

export interface Catalog {
  readonly actuators: ReadonlyMap<string, Actuator>;
}

/** @throws {InputError} */
export function readCatalog(document: unknown, tenant: string): Catalog {
  return parse(record({ actuators: mapOf(toolName, actuator(tenant)) }), document);
}
