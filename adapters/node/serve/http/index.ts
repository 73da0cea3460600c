// What the apps use of this folder. It needs nothing of Node's, so it runs in workerd too.

export { isAllowedHost, isLoopback } from "./host-check.ts";
export { originOf } from "./origin.ts";
