import type { Authority, Authorize } from "../../host/authority/contract.ts";
import type { PipelineOptions } from "../../host/gate/options.ts";
import type { TelemetryOptions } from "../../host/gate/telemetry/options.ts";
import type { KernelOptions } from "../../host/kernel/options.ts";
import type { ExtensionClientOptions } from "./client.ts";
import type { RequestSummary } from "./http-event.ts";

/** What `authorize` is told beside the call and the verdict. */
export interface Invocation<Event = unknown, Context = unknown> {
  /** As it arrived, token included. */
  readonly event: Event;
  readonly context: Context;
  readonly request: RequestSummary;
}

/** The kernel's options are for checking in process. The extension reads its own from the variables. */
export interface CapabilityOptions<Event = unknown, Context = unknown>
  extends Partial<KernelOptions>,
    PipelineOptions,
    TelemetryOptions {
  /** It is required, unless the variable `CAPGATE_AUTHORITY` describes the ready authority. */
  readonly authorize?:
    | Authorize<Invocation<Event, Context>>
    | Authority<Invocation<Event, Context>>;
  /** With `tool_name`: the tool that this function is, which a direct invocation then need not name. */
  readonly server_id?: string;
  readonly tool_name?: string;
  /** Whether to check through the extension, or how. Default: yes, where the deployment has one. */
  readonly extension?: boolean | ExtensionClientOptions;
}
