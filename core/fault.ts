/**
 * Why a check failed, or `undefined` when it passed. Checks chain with `??`, so the first failure
 * wins, in the order written.
 */
export type Fault = string | undefined;

export function firstFault<T, F = string>(
  items: readonly T[] | undefined,
  faultOf: (item: T, index: number) => F | undefined,
): F | undefined {
  if (items === undefined) return undefined;
  for (let index = 0; index < items.length; index++) {
    const fault = faultOf(items[index] as T, index);
    if (fault !== undefined) return fault;
  }
  return undefined;
}

export function prefixed(prefix: string, fault: Fault): Fault {
  return fault === undefined ? undefined : prefix + fault;
}

export const VIOLATION = "attenuation violation: ";
export const BROKEN_CHAIN = "delegation chain broken: ";
