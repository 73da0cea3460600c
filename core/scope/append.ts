/**
 * Adds to the list, and gives the list to go on with. The first `push` would make room for
 * seventeen items, and on nearly every check a list has one.
 */
export function append<T>(list: T[], item: T): T[] {
  if (list.length === 0) return [item];
  list.push(item);
  return list;
}
