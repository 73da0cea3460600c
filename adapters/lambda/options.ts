import { existsSync } from "node:fs";
import {
  boolean,
  InputError,
  type Limits,
  type OpaqueArguments,
  optional,
  record,
  type Shape,
  text,
  unsigned,
} from "#core";
import { backend } from "#platform";
import { splitOptions } from "../../host/gate/adapter-options.ts";
import {
  AUTHORITY_FIELDS,
  type AuthorityOptions,
  type Authorize,
} from "../../host/gate/authority.ts";
import { type Log, logOption } from "../../host/gate/decision-log.ts";
import { type Route, Routes } from "../../host/gate/http/routes.ts";
import { createKernelOn } from "../../host/kernel/kernel.ts";
import { type KernelOptions, readSettings } from "../../host/kernel/options.ts";
import { callback } from "../../host/kernel/shapes.ts";
import { optionsFromVariables, type Variables } from "../../host/kernel/variables.ts";
import {
  createExtensionClient,
  type ExtensionClient,
  type ExtensionClientOptions,
} from "./client.ts";
import type { RequestSummary } from "./http-event.ts";
import { extensionSettings } from "./variables.ts";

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
    AuthorityOptions {
  readonly authorize: Authorize<Invocation<Event, Context>>;
  readonly routes?: readonly Route[];
  /** With `tool_name`: the tool that this function is, which a direct invocation then need not name. */
  readonly server_id?: string;
  readonly tool_name?: string;
  /** Whether to check through the extension, or how. Default: yes, where the deployment has one. */
  readonly extension?: boolean | ExtensionClientOptions;
  /** Takes each decision. Default: a line of JSON on the console; `false` for none. */
  readonly log?: Log | false;
}

const ClientOptions = record({
  address: optional(text),
  timeoutMs: optional(unsigned(2 ** 31 - 1)),
});
const extension: Shape<boolean | ExtensionClientOptions> = (value, place) =>
  typeof value === "object" ? ClientOptions(value, place) : boolean(value, place);

const FIELDS = {
  ...AUTHORITY_FIELDS,
  authorize: callback<Authorize<Invocation>>,
  routes: Routes,
  server_id: optional(text),
  tool_name: optional(text),
  extension: optional(extension),
  log: logOption,
};

export type WrapperSettings = ReturnType<typeof splitOptions<typeof FIELDS>>[0] & {
  readonly checker: ExtensionClient;
  readonly limits: Limits;
  readonly opaqueArguments: OpaqueArguments | undefined;
};

/** @throws {InputError}, or a `TypeError` for a bad option of the kernel's. */
export function readWrapperSettings(options: unknown): WrapperSettings {
  const [own, given] = splitOptions(FIELDS, options);
  if ((own.server_id === undefined) !== (own.tool_name === undefined))
    throw new InputError("give both server_id and tool_name, or neither");
  const through =
    own.extension ?? (given.trustedIssuers === undefined && expectsExtension(process.env));
  if (through === false) {
    const kernelOptions = { ...optionsFromVariables(process.env as Variables), ...given };
    const checker = createKernelOn(backend, kernelOptions);
    const { limits, opaqueArguments } = readSettings(kernelOptions);
    return { ...own, limits, opaqueArguments, checker };
  }
  const [ignored] = Object.keys(given);
  if (ignored !== undefined)
    throw new InputError(
      `${ignored} is no option when the extension checks; it reads CHIO_TRUSTED_ISSUERS and CAPGATE_OPTIONS`,
    );
  const { limits, opaqueArguments } = extensionSettings();
  const checker = createExtensionClient(through === true ? {} : through);
  return { ...own, limits, opaqueArguments, checker };
}

/** A deployment that asks for records but has lost its layer must deny, not carry on without them. */
function expectsExtension(env: NodeJS.ProcessEnv): boolean {
  const setting = env.CHIO_EXTENSION_ADDR || env.CHIO_RECEIPT_TABLE || env.CAPGATE_SIGNING_KEY;
  return Boolean(setting) || existsSync("/opt/extensions/capgate");
}
