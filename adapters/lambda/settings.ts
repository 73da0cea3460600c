// Checks the wrapper's options, and chooses who checks tokens: the extension, or this process.

import { existsSync } from "node:fs";
import * as v from "valibot";
import { InputError } from "#core";
import { backend } from "#platform";
import { type Caller, type Claims, unverifiedCaller } from "../../host/gate/caller.ts";
import type { HttpPipeline } from "../../host/gate/http/decide.ts";
import { RouteTable } from "../../host/gate/http/routes.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import { boolean, optional, record, text } from "../../host/gate/schema.ts";
import {
  authorizeOption,
  checkEnforces,
  milliseconds,
  PIPELINE_OPTIONS,
  splitOptions,
} from "../../host/gate/settings.ts";
import { TELEMETRY_OPTIONS } from "../../host/gate/telemetry/settings.ts";
import { type Telemetry, telemetryFor } from "../../host/gate/telemetry/telemetry.ts";
import { Checker } from "../../host/kernel/checker.ts";
import { createChecker, kernelOf } from "../../host/kernel/kernel.ts";
import type { KernelOptions } from "../../host/kernel/options.ts";
import type { TokenInput } from "../../host/kernel/token-text.ts";
import { optionsFromVariables, type Variables } from "../../host/kernel/variables.ts";
import { authorityFor } from "./authority.ts";
import {
  createExtensionClient,
  type ExtensionClient,
  type ExtensionClientOptions,
} from "./client.ts";
import type { Invocation } from "./options.ts";
import { extensionSettings } from "./variables.ts";

interface Tool {
  readonly server_id?: string | undefined;
  readonly tool_name?: string | undefined;
}

export interface WrapperSettings extends HttpPipeline<Invocation>, Tool {
  identify(token: TokenInput, claims: Claims): Caller;
  /** Those that this function serves. If there are none, it serves any. */
  readonly tools: readonly Tool[];
  readonly telemetry?: Telemetry | undefined;
}

const ClientOptions = record({ address: optional(text), timeoutMs: optional(milliseconds) });

const WRAPPER_OPTIONS = {
  ...PIPELINE_OPTIONS,
  ...TELEMETRY_OPTIONS,
  authorize: optional(authorizeOption<Invocation>()),
  server_id: optional(text),
  tool_name: optional(text),
  extension: optional(v.lazy((value) => (typeof value === "object" ? ClientOptions : boolean))),
};

/** @throws {InputError}, or a `TypeError` for a bad option of the kernel's. */
export function readWrapperSettings(options: unknown): WrapperSettings {
  const [own, kernelOptions] = splitOptions(WRAPPER_OPTIONS, options);
  const { routes, server_id, tool_name } = own;
  if ((server_id === undefined) !== (tool_name === undefined))
    throw new InputError("give both server_id and tool_name, or neither");
  const authorize = authorityFor(own.authorize, process.env);
  checkEnforces({ ...own, authorize });
  const [kernel, reader] = kernelFor(own.extension, kernelOptions);
  const { limits, clock, opaqueArguments } = reader.settings;
  const table = new RouteTable(routes);
  const tools = tool_name === undefined ? routes : [{ server_id, tool_name }, ...routes];
  return {
    ...own,
    ...telemetryFor(own, tools),
    authorize,
    limits,
    clock,
    opaqueArguments,
    tools,
    identify: (token, claims) => unverifiedCaller(kernel, reader, token, claims),
    findTarget: (method, path) => servedBy(tools, table.findTarget(method, path)),
  };
}

function kernelFor(
  extension: boolean | ExtensionClientOptions | undefined,
  given: KernelOptions,
): [ExtensionClient, reader: Checker] {
  const through =
    extension ??
    ((given.trustedIssuers ?? given.issuerKeySets) === undefined && expectsExtension(process.env));
  if (through === false) {
    const checker = createChecker(backend, {
      ...optionsFromVariables(process.env as Variables),
      ...given,
    });
    return [kernelOf(checker), checker];
  }
  const [ignored] = Object.keys(given);
  if (ignored !== undefined)
    throw new InputError(
      `${ignored} is no option when the extension checks; it reads CHIO_TRUSTED_ISSUERS and CAPGATE_OPTIONS`,
    );
  const client = createExtensionClient(through === true ? {} : through);
  return [client, new Checker(backend, extensionSettings())];
}

/** A deployment that asks for records but has lost its layer must deny, not carry on without them. */
function expectsExtension(env: NodeJS.ProcessEnv): boolean {
  const setting = env.CHIO_EXTENSION_ADDR || env.CHIO_RECEIPT_TABLE || env.CAPGATE_SIGNING_KEY;
  return Boolean(setting) || existsSync("/opt/extensions/capgate");
}

/**
 * A handler that is one tool may never look at the name, and would run on a token for any other.
 *
 * @throws {RequestError}
 */
export function servedBy<T extends Tool>(tools: readonly Tool[], asked: T): T {
  const isAsked = ({ server_id, tool_name }: Tool): boolean =>
    server_id === asked.server_id && tool_name === asked.tool_name;
  if (tools.length === 0 || tools.some(isAsked)) return asked;
  throw new RequestError(404, "not_found", "this function does not serve that tool");
}
