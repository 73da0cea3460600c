// What the apps use of this folder, beyond what is public.

export type { Diagnostic } from "./diagnostic.ts";
export { readSettings, systemClock } from "./options.ts";
export { asEscapes, describeTime, visible } from "./readable.ts";
export { toJsonText } from "./token-text.ts";
