// The keys that objects have lately had, each under the keys that came before it.
//
// An engine builds a hidden class for each order of keys that is new to it, so the same object may
// take a few bytes or hundreds. The parser has to know which, to keep within its memory budget.

import { detached } from "../text.ts";

export interface RecentKey {
  readonly key: string;
  /** Stands for this key together with all that came before it in its object. */
  readonly order: number;
  readonly orderBefore: number;
}

const SLOTS = 1024;
const LONGEST = 32;

const recent = /* @__PURE__ */ new Array<RecentKey | undefined>(SLOTS).fill(undefined);
let orders = 0;

/** @param orderBefore 0 for an object's first key. */
export function findRecentKey(key: string, orderBefore: number): RecentKey | undefined {
  const found = recent[slotOf(key, orderBefore)];
  return found?.orderBefore === orderBefore && found.key === key ? found : undefined;
}

export function addRecentKey(key: string, orderBefore: number): RecentKey {
  orders = (orders % 0x3fff_ffff) + 1;
  if (key.length > LONGEST) return { key, order: orders, orderBefore };
  const added = { key: detached(key), order: orders, orderBefore };
  recent[slotOf(key, orderBefore)] = added;
  return added;
}

function slotOf(key: string, orderBefore: number): number {
  const { length } = key;
  const letters =
    key.charCodeAt(0) * 7 + key.charCodeAt(length >> 1) * 61 + key.charCodeAt(length - 1);
  return ((orderBefore % SLOTS) * 97 + length * 31 + letters) & (SLOTS - 1);
}
