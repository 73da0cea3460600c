// What the apps use of this folder, beyond what is public.

export { readCall } from "./call.ts";
export type { Diagnostic } from "./diagnostic.ts";
export { asEscapes, describeTime, visible } from "./display-text.ts";
export { isSecureUrl, SECURE_URL } from "./download.ts";
export { fetchKeySet } from "./key-set.ts";
export { readSettings, systemClock } from "./options.ts";
export { ROUTE_PATH } from "./route-syntax.ts";
export { toJsonText } from "./token-text.ts";
