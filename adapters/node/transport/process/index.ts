// What the apps use to keep a process from outliving them.

export { startWatchdog, unwatch, watch } from "./watchdog.ts";
