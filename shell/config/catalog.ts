// The reviewed list of what the shell can run.

import {
  boolean,
  errorAt,
  oneOf,
  optional,
  record,
  type Shape,
  type TypeOf,
  text,
  withDefault,
} from "#core";
import { matching } from "../../host/kernel/shapes.ts";
import { KINDS } from "../guards/kinds.ts";
import { endpointFields } from "./endpoint.ts";
import { between, currency, mapOf, name, risk } from "./shapes.ts";

const AmountField = record({
  field: text,
  currency: optional(currency),
  currency_field: optional(text),
});

/** `false` says that the operation moves no money. */
const amount: Shape<TypeOf<typeof AmountField> | false> = (value, place) => {
  if (value === false) return value;
  const where = AmountField(value, place);
  if (where.currency !== undefined || where.currency_field !== undefined) return where;
  throw errorAt(place, "missing currency or currency_field");
};

const Operation = record({
  risk,
  review_route: optional(name),
  /** What the guards take it for, in place of what its name suggests. */
  kind: optional(oneOf(...KINDS)),
  amount: optional(amount),
  seller_field: optional(text),
  /** The argument that `regex_match` reads. */
  regex_field: optional(text),
});
export type Operation = TypeOf<typeof Operation>;

function catalogShape(tenant: string) {
  const toolName = matching(/^\w[\w./:-]{0,127}$/, "name of letters, digits and _ . / : -");
  const actuator = record({
    ...endpointFields(tenant),
    type: oneOf("http", "mcp"),
    /** Whether a second call with the same `Idempotency-Key` is sure to do nothing more. */
    idempotent: withDefault(boolean, false),
    rail_id: optional(name),
    timeout_seconds: withDefault(between(1, 600), 30),
    protocol_version: optional(oneOf("2025-11-25", "2026-07-28")),
    operations: mapOf(toolName, Operation),
  });
  return record({ actuators: mapOf(toolName, actuator) });
}

export type Catalog = TypeOf<ReturnType<typeof catalogShape>>;
export type Actuator = NonNullable<ReturnType<Catalog["actuators"]["get"]>>;

/** @throws {InputError} */
export function readCatalog(document: unknown, tenant: string): Catalog {
  return catalogShape(tenant)(document);
}
