// `capgate/browser`: for a page or a Web Worker. Importing it touches no browser API.

export * from "../../host/public.ts";
export { downloadDiagnostic } from "./download.ts";
export type { History, HistoryOptions } from "./history.ts";
export { openHistory } from "./history.ts";
export type { HistoryEntry, HistoryFilter, HistoryPage, HistoryQuery } from "./history-store.ts";
