// The history's layout in IndexedDB. Each operation is one transaction, so tabs cannot interleave.

import { type DBSchema, type IDBPDatabase, type OpenDBCallbacks, openDB } from "idb";
import type { Diagnostic } from "../../host/kernel/diagnostic.ts";
import { withoutUnsafeText } from "./earlier-diagnostics.ts";

export interface HistoryEntry {
  /** Grows with each entry, and is never used again. */
  readonly id: number;
  /** Unix seconds, by the system clock. */
  readonly saved_at: number;
  readonly diagnostic: Diagnostic;
}

/** An entry must fit every member that is given. */
export interface HistoryFilter {
  readonly verdict?: Diagnostic["verdict"]["verdict"];
  readonly code?: Diagnostic["verdict"]["code"];
  readonly server_id?: string;
  readonly tool_name?: string;
  /**
   * Found, without case, in `server/tool`, the code, the refused path or host, the request's id, or
   * the token's id, its parent's id, or a key of its chain.
   */
  readonly text?: string;
}

export interface HistoryQuery extends HistoryFilter {
  /** Default 50. */
  readonly limit?: number;
  /** The `next` of the page before. */
  readonly before?: number;
}

export interface HistoryPage {
  /** Newest first. */
  readonly entries: readonly HistoryEntry[];
  /** For `before`, or `undefined` on the last page. */
  readonly next: number | undefined;
}

export interface Bounds {
  readonly maxEntries: number;
  readonly maxBytes: number;
}

const EXACT_FILTERS = ["verdict", "code", "server_id", "tool_name"] as const;

/** What filters read sits beside the JSON, so that only the rows of a page are parsed. */
export interface Row extends Omit<HistoryFilter, "text"> {
  readonly saved_at: number;
  readonly words: string;
  /** Version 0.1.0 stored rows without it. */
  readonly refused?: string;
  readonly json: string;
}

interface Layout extends DBSchema {
  entries: {
    key: number;
    /** `offset` is the size of all that was stored before the row, and `end` that with the row. */
    value: Row & { readonly id?: number; readonly offset: number; readonly end: number };
    indexes: { offset: number };
  };
}

export type Database = IDBPDatabase<Layout>;

/** A release that changes the layout raises this, and converts the rows in `upgrade`. */
const VERSION = 1;

export function openDatabase(name: string, events: OpenDBCallbacks<Layout>): Promise<Database> {
  return openDB<Layout>(name, VERSION, {
    ...events,
    upgrade(database) {
      database
        .createObjectStore("entries", { keyPath: "id", autoIncrement: true })
        .createIndex("offset", "offset");
    },
  });
}

export function rowOf(diagnostic: Diagnostic): Row {
  const { verdict, code } = diagnostic.verdict;
  const { server_id, tool_name, request_id } = diagnostic.call ?? {};
  const { id, issuer, subject } = diagnostic.token ?? {};
  const ids = [id, diagnostic.token?.parent_id];
  const keys = [issuer, subject, ...keysOfChain(diagnostic)];
  const words = [[server_id, tool_name].join("/"), code, request_id, ...ids, ...keys];
  return {
    saved_at: Math.floor(Date.now() / 1000),
    verdict,
    code,
    server_id,
    tool_name,
    words: words.join("\n").toLowerCase(),
    refused: refusedWords(diagnostic),
    json: JSON.stringify(diagnostic),
  };
}

/** A child's issuer is only its parent's subject, so the summary of the token lacks these. */
function keysOfChain({ verdict: { issuer_hex, chain = [] } }: Diagnostic): (string | null)[] {
  return chain.length > 1 ? [issuer_hex, ...chain.map(({ subject_hex }) => subject_hex)] : [];
}

/** The paths and hosts that a deny names. */
export function refusedIn({ verdict, grants }: Diagnostic): string[] {
  if (verdict.verdict !== "deny") return [];
  return [...new Set(grants.flatMap(({ read }) => read ?? []))];
}

function refusedWords(diagnostic: Diagnostic): string {
  return refusedIn(diagnostic).join("\n").toLowerCase();
}

function diagnosticIn({ json }: Row): Diagnostic {
  return withoutUnsafeText(JSON.parse(json));
}

/** A string takes at most two bytes a character. */
export function sizeOf({ json, words, refused = "" }: Row): number {
  return 2 * (json.length + words.length + refused.length);
}

/** Adds the rows, and drops the oldest ones that no longer fit. */
export async function append(db: Database, rows: readonly Row[], bounds: Bounds): Promise<void> {
  const { store, done } = db.transaction("entries", "readwrite");
  async function write(): Promise<void> {
    let end = (await store.openCursor(null, "prev"))?.value.end ?? 0;
    const ids = await Promise.all(
      rows.map(async (row) => {
        const offset = end;
        end += sizeOf(row);
        return store.add({ ...row, offset, end });
      }),
    );
    const oldestThatFits = await store
      .index("offset")
      .getKey(IDBKeyRange.lowerBound(Math.max(end - bounds.maxBytes, 0)));
    const oldest = Math.max(oldestThatFits ?? 0, (ids.at(-1) ?? 0) - bounds.maxEntries + 1);
    await store.delete(IDBKeyRange.upperBound(oldest, true));
  }
  await Promise.all([write(), done]);
}

const LARGEST_READ = 2048;

/** Ids have no gaps, so rows are read by ranges: a cursor would cost a round trip for each. */
export async function page(db: Database, query: HistoryQuery): Promise<HistoryPage> {
  const { limit = 50, before = Number.POSITIVE_INFINITY } = query;
  const text = query.text?.toLowerCase() ?? "";
  const fits = (row: Row): boolean =>
    EXACT_FILTERS.every((name) => query[name] === undefined || query[name] === row[name]) &&
    (row.words.includes(text) ||
      (row.verdict === "deny" && (row.refused ?? refusedWords(diagnosticIn(row))).includes(text)));

  const { store } = db.transaction("entries");
  const found: Layout["entries"]["value"][] = [];
  let top = Math.min((await store.openKeyCursor(null, "prev"))?.key ?? 0, before - 1);
  // One row more than the page shows whether there is another.
  for (let span = limit + 1; found.length <= limit; span *= 4) {
    const bottom = top - Math.min(span, LARGEST_READ);
    const rows = await store.getAll(IDBKeyRange.bound(bottom, top, true));
    if (rows.length === 0) break;
    found.push(...rows.filter(fits).reverse());
    top = bottom;
  }
  const entries = found.slice(0, limit).map((row) => ({
    id: row.id as number,
    saved_at: row.saved_at,
    diagnostic: diagnosticIn(row),
  }));
  return { entries, next: found.length > limit ? entries.at(-1)?.id : undefined };
}
