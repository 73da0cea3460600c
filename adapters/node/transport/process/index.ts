// What the apps use to run a process.

export { environmentFor } from "./environment.ts";
export { startWatchdog, unwatch, watch } from "./watchdog.ts";
