// Checks the options that every host has.

import * as v from "valibot";
import { expected, isPlainObject } from "#core";
import type { KernelOptions } from "../kernel/options.ts";
import { MUST_BE_ENFORCED } from "../kernel/wire-verdict.ts";
import type { Log } from "./decision-log.ts";
import { prepareRoutes } from "./http/routes.ts";
import {
  boolean,
  integer,
  list,
  matching,
  oneOf,
  parse,
  type RecordOf,
  record,
  text,
} from "./schema.ts";

/** Reads a host's own options. The rest are the kernel's, which refuses a name it does not know. */
export function splitOptions<Entries extends v.ObjectEntries>(
  entries: Entries,
  options: unknown,
): [own: RecordOf<Entries>, kernel: KernelOptions] {
  if (!isPlainObject(options)) return expected("options", options, undefined);
  const part = (isOwn: boolean): unknown =>
    Object.fromEntries(
      Object.entries(options).filter(([name]) => Object.hasOwn(entries, name) === isOwn),
    );
  return [parse(record(entries), part(true)), part(false) as KernelOptions];
}

export const milliseconds = integer(0, 2 ** 31 - 1);

const Route = record({
  method: v.pipe(matching(/^[a-z]+$/i, "an HTTP method"), v.toUpperCase()),
  path: matching(/^(\/(:\w+|[\w.~@-][\w.~@:-]*|$))+$/, "a path such as /files/:name"),
  server_id: text,
  tool_name: text,
  opaque: v.optional(boolean, false),
  slashes: v.optional(boolean, false),
});

const consoleLog: Log = (entry) => console.log(JSON.stringify(entry));
const noLog: Log = () => undefined;

const LogOrFalse = v.pipe(
  v.custom<Log | false>((value) => value === false || typeof value === "function", "function"),
  v.transform((log) => log || noLog),
);

export const PIPELINE_OPTIONS = {
  routes: v.nullish(
    v.pipe(
      list(Route),
      v.transform((routes) => prepareRoutes(routes)),
    ),
    [],
  ),
  enforces: v.optional(list(oneOf(MUST_BE_ENFORCED)), []),
  authorizeTimeoutMs: v.optional(milliseconds, 10_000),
  log: v.optional(LogOrFalse, () => consoleLog),
};
