// What a host gives the pipeline. None of it belongs to a transport, so every host can supply it.

import type { Limits, OpaqueArguments } from "#core";
import type { ShellAddress } from "../shell-client/connection.ts";
import type { Authority } from "./authority.ts";
import type { Caller, Claims } from "./caller.ts";
import type { Log } from "./decision-log.ts";
import type { HeaderReader } from "./http/headers.ts";

/** A deployment's settings. `Context` is what its host tells `authorize` beside the call. */
export interface Pipeline<Context> extends Authority<Context> {
  /** The shell, in place of `authorize`. */
  readonly mediator?: ShellAddress | undefined;
  readonly limits: Limits;
  readonly opaqueArguments: OpaqueArguments | undefined;
  readonly log: Log;
  identify(token: string, claims: Claims): Caller | Promise<Caller>;
}

/** One message on its way through the pipeline. */
export interface Exchange<Context> {
  readonly gate: Pipeline<Context>;
  readonly caller: Caller;
  /** On a transport without headers, it finds none. */
  readonly header: HeaderReader;
  readonly context: Context;
}
