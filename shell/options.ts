import { expected, list, optional, record, type Shape, withDefault } from "#core";
import { readingOptions, systemClock } from "../host/kernel/options.ts";
import { callback } from "../host/kernel/shapes.ts";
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

function having<T>(members: Readonly<Record<string, "string" | "function">>): Shape<T> {
  return (value, place) => {
    for (const [name, type] of Object.entries(members)) {
      const member = (value as Record<string, unknown> | undefined)?.[name];
      if (typeof member !== type) expected(type, member, { parent: place, name });
    }
    return value as T;
  };
}

const Options = record({
  guards: withDefault(list(having<ShellGuard>({ name: "string", evaluate: "function" })), []),
  admissionHook: optional(having<AdmissionHook>({ reserve: "function", release: "function" })),
  clock: withDefault(callback<() => number>, systemClock),
});
export type Options = ReturnType<typeof Options>;

export function readOptions(options: ShellOptions): Options {
  return readingOptions("createShell", () => Options(options));
}
