/** As `Map.groupBy`, which Node 20 lacks. Groups are in the order of their first items. */
export function groupBy<T, Key>(
  items: readonly T[],
  keyOf: (item: T, index: number) => Key,
): Map<Key, [T, ...T[]]> {
  const groups = new Map<Key, [T, ...T[]]>();
  items.forEach((item, index) => {
    const key = keyOf(item, index);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  });
  return groups;
}
