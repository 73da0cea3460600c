// What the apps use of this folder, beyond what is public.

export { fileName, saveJson } from "./download.ts";
export { refusedIn } from "./history-store.ts";
export { redact } from "./redact.ts";
