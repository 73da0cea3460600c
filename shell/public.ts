// `capgate/shell`: the Worker, its Durable Object, and the client.

import { createShell } from "./worker.ts";

export * from "../host/shell-client/public.ts";
export type { AdmissionHook } from "./admission/hook.ts";
export type { Classification } from "./guards/classify.ts";
export type { Evidence } from "./guards/evidence.ts";
export type { GuardResult, ShellGuard, ShellGuardContext } from "./guards/guard.ts";
export { GuardPipeline } from "./guards/pipeline.ts";
export type { ShellOptions } from "./options.ts";
export type { ShellVariables } from "./runtime.ts";
export { createShell };

const shell = createShell();
export const ShellTenant = shell.ShellTenant;
export default shell.worker;
