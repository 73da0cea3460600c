import * as v from "valibot";
import { expected } from "#core";
import { callback, fromShape, list, optional, parse, record } from "../host/gate/schema.ts";
import { readingOptions, systemClock } from "../host/kernel/options.ts";
import type { AdmissionHook } from "./admission/hook.ts";
import type { ShellGuard } from "./guards/guard.ts";

/** What is code, and so belongs to the deployment. All else is a tenant's policy and catalog. */
export interface ShellOptions {
  /** They run after the default guards, for every tenant. */
  readonly guards?: readonly ShellGuard[];
  readonly admissionHook?: AdmissionHook;
  /** Unix seconds. Default: the system clock. */
  readonly clock?: () => number;
}

/** Spelt out, so that the package's types do not need Valibot's. */
export interface Options extends ShellOptions {
  readonly guards: readonly ShellGuard[];
  readonly clock: () => number;
}

/** `v.object` would give a copy, without the rest of a class's instance. */
function having<T>(members: Readonly<Record<string, "string" | "function">>) {
  return fromShape((value, place) => {
    for (const [name, type] of Object.entries(members)) {
      const member = (value as Record<string, unknown> | undefined)?.[name];
      if (typeof member !== type) expected(type, member, { parent: place, name });
    }
    return value as T;
  });
}

const schema = record({
  guards: v.optional(list(having<ShellGuard>({ name: "string", evaluate: "function" })), []),
  admissionHook: optional(having<AdmissionHook>({ reserve: "function", release: "function" })),
  // Valibot calls a default that is a function.
  clock: v.optional(callback<() => number>(), () => systemClock),
});

export function readOptions(options: ShellOptions): Options {
  return readingOptions("createShell", () => parse(schema, options));
}
