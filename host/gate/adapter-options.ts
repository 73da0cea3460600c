import { expected, isPlainObject, record, type Shape } from "#core";
import type { KernelOptions } from "../kernel/options.ts";

/** Reads an adapter's own options. The rest are the kernel's, which refuses a name it does not know. */
export function splitOptions<Fields extends Readonly<Record<string, Shape<unknown>>>>(
  fields: Fields,
  options: unknown,
): [own: ReturnType<ReturnType<typeof record<Fields>>>, kernel: KernelOptions] {
  if (!isPlainObject(options)) return expected("options", options, undefined);
  const rest = Object.entries(options).filter(([name]) => !Object.hasOwn(fields, name));
  return [record(fields, "drop")(options), Object.fromEntries(rest) as unknown as KernelOptions];
}
