// Checks the options that every host has.

import * as v from "valibot";
import { expected, InputError, isPlainObject, prefixErrors } from "#core";
import type { Authority, Authorize } from "../authority/contract.ts";
import type { KernelOptions } from "../kernel/options.ts";
import { ROUTE_METHOD, ROUTE_PATH } from "../kernel/route-syntax.ts";
import { MUST_BE_ENFORCED } from "../kernel/wire-verdict.ts";
import { isAuthorityObject } from "./authority.ts";
import type { Log } from "./decision-log.ts";
import type { AuthoritySettings } from "./pipeline-input.ts";
import {
  boolean,
  callback,
  integer,
  list,
  matching,
  oneOf,
  optional,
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
  method: v.pipe(matching(ROUTE_METHOD, "an HTTP method"), v.toUpperCase()),
  path: matching(ROUTE_PATH, "a path such as /files/:name"),
  server_id: text,
  tool_name: text,
  query: optional(list(text)),
  lists: optional(list(text)),
  body: optional(text),
  opaque: v.optional(boolean, false),
  slashes: v.optional(boolean, false),
});

export const consoleLog: Log = (entry) => console.log(JSON.stringify(entry));
const noLog: Log = () => undefined;

const LogOrFalse = v.pipe(
  v.custom<Log | false>((value) => value === false || typeof value === "function", "function"),
  v.transform((log) => log || noLog),
);

export function logOption(byDefault: Log) {
  return v.optional(LogOrFalse, () => byDefault);
}

const Enforces = list(oneOf(MUST_BE_ENFORCED));

const AuthorityMembers = v.object({
  decide: callback(),
  enforces: Enforces,
  timeoutMs: v.optional(milliseconds),
  recheck: v.optional(callback()),
});

/** An object is checked, but not copied, since its methods may need it as `this`. */
export function authorizeOption<Context>() {
  return v.pipe(
    v.custom<Authorize<Context> | Authority<Context>>(
      (value) => typeof value === "function" || typeof Object(value).decide === "function",
      "function, or an authority such as createAuthority gives",
    ),
    v.transform((authorize) => {
      if (isAuthorityObject(authorize))
        prefixErrors("authorize", () => parse(AuthorityMembers, authorize));
      return authorize;
    }),
  );
}

/** @throws {InputError} */
export function checkEnforces<Context>({ authorize, enforces }: AuthoritySettings<Context>): void {
  const extra =
    isAuthorityObject(authorize) && enforces.find((name) => !authorize.enforces.includes(name));
  if (extra) throw new InputError(`enforces names ${extra}, which this authority does not check`);
}

export const PIPELINE_OPTIONS = {
  routes: v.nullish(list(Route), []),
  enforces: v.optional(Enforces, []),
  authorizeTimeoutMs: v.optional(milliseconds, 10_000),
  log: logOption(consoleLog),
};
