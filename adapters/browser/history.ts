import {
  expected,
  oneOf,
  optional,
  prefixErrors,
  record,
  type Shape,
  text,
  withDefault,
} from "#core";
import type { Diagnostic } from "../../host/kernel/diagnostic.ts";
import { readingOptions } from "../../host/kernel/options.ts";
import { callback } from "../../host/kernel/shapes.ts";
import { Connection } from "./history-connection.ts";
import * as store from "./history-store.ts";
import { redact } from "./redact.ts";

export interface HistoryOptions {
  /** Of the IndexedDB database. Default `capgate-history`. */
  readonly name?: string;
  /** Past this many, the oldest go. Default 10,000. */
  readonly maxEntries?: number;
  /** Past this size, the oldest go. Default 64 MiB. */
  readonly maxBytes?: number;
  /** Told why `add` failed. Default: a warning on the console. */
  readonly onError?: (error: Error) => void;
  /** Called when entries were added or cleared, in this tab or another. */
  readonly onChange?: () => void;
}

/** When storage fails, `add` gives `false`, so that checks go on. The other methods reject. */
export interface History {
  /** Stores the diagnostic without its `inputs`, and says whether it did. Never rejects. */
  add(diagnostic: Diagnostic): Promise<boolean>;
  list(query?: store.HistoryQuery): Promise<store.HistoryPage>;
  count(): Promise<number>;
  /** JSON text: `{ schema: "capgate.history.v1", entries }`, newest first. */
  export(filter?: store.HistoryFilter): Promise<string>;
  clear(): Promise<void>;
  /** Finishes what was asked, lets go of the database, and stops `onChange`. */
  close(): Promise<void>;
}

const positive: Shape<number> = (value, place) =>
  Number.isSafeInteger(value) && (value as number) > 0
    ? (value as number)
    : expected("a whole number above 0", value, place);

const Options = record({
  name: withDefault(text, "capgate-history"),
  maxEntries: withDefault(positive, 10_000),
  maxBytes: withDefault(positive, 64 * 1024 * 1024),
  onError: withDefault(callback<(error: Error) => void>, (error) =>
    console.warn(`capgate: a diagnostic was not added to the history: ${error}`),
  ),
  onChange: optional(callback<() => void>),
});

// An unknown name is an error: a misspelt filter must not quietly mean everything.
const filterFields = {
  verdict: optional(oneOf("pending_approval", "deny")),
  code: optional(text as Shape<Diagnostic["verdict"]["code"]>),
  server_id: optional(text),
  tool_name: optional(text),
  text: optional(text),
};
const Filter = record(filterFields);
const Query = record({ ...filterFields, limit: optional(positive), before: optional(positive) });

/** Keeps diagnostics in IndexedDB. It rejects over a bad option, and never over storage. */
export async function openHistory(options: HistoryOptions = {}): Promise<History> {
  const { name, onError, onChange, ...bounds } = readingOptions("openHistory", () =>
    Options(options),
  );
  const connection = new Connection(name, bounds, onChange);
  return {
    async add(diagnostic) {
      try {
        const row = store.rowOf(prefixErrors("not a diagnostic", () => redact(diagnostic)));
        if (store.sizeOf(row) > bounds.maxBytes)
          throw new RangeError("the diagnostic is larger than maxBytes");
        await connection.append(row);
        return true;
      } catch (error) {
        queueMicrotask(() => onError(error as Error));
        return false;
      }
    },
    async list(query = {}) {
      const checked = readingOptions("list", () => Query(query));
      return connection.use((database) => store.page(database, checked));
    },
    count: () => connection.use((database) => database.count("entries")),
    async export(filter = {}) {
      const query = { ...readingOptions("export", () => Filter(filter)), limit: Infinity };
      const { entries } = await connection.use((database) => store.page(database, query));
      return `${JSON.stringify({ schema: "capgate.history.v1", entries }, null, 2)}\n`;
    },
    clear: () => connection.change((database) => database.clear("entries")),
    close: () => connection.close(),
  };
}
