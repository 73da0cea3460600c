// What parsed JSON takes of the heap, in bytes, as measured on 64-bit V8. Two characters of text
// can become sixty bytes, so a limit on the text does not bound the memory.

/** The memory that a parse may take. The parser subtracts from it, and stops when none is left. */
export interface MemoryBudget {
  bytes: number;
}

export const BYTES_OF = {
  array: 48,
  item: 8,
  /** With room for its first four members. */
  object: 56,
  laterMember: 64,
  /** The hidden class for an order of keys that is new, and the key itself. */
  newKey: 160,
  /** Past its sixteenth member an object is a table, and has no hidden classes. */
  newKeyInTable: 24,
  /** Of two characters or more. It shares them with the text, unless it has escapes. */
  string: 32,
  /** Any number but a small integer. */
  number: 16,
  wholeDouble: 32,
} as const;

/** @param position Counted from 0. */
export function memberBytes(position: number, isKeyNew: boolean): number {
  const room = position < 4 ? 0 : BYTES_OF.laterMember;
  if (!isKeyNew) return room;
  return room + (position < 16 ? BYTES_OF.newKey : BYTES_OF.newKeyInTable);
}
