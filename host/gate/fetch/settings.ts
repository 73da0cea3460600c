import * as v from "valibot";
import { InputError } from "#core";
import type { KernelOptions, OrKeySets } from "../../kernel/options.ts";
import { PROXY_NAMES, type ProxyName } from "../forward-auth/proxies.ts";
import { defaultMemoryBytes } from "../http/json-body.ts";
import { isHttpUrl, readUrl } from "../http/upstream-url.ts";
import type { Router } from "../router.ts";
import { createRouter, HTTP_URL, isBinding, ROUTER_OPTIONS } from "../router-settings.ts";
import { integer, oneOf, optional, type RecordOf } from "../schema.ts";
import { splitOptions } from "../settings.ts";
import type { FetchContext, GateOptions, Upstream } from "./options.ts";
import type { Destination } from "./upstream.ts";

/** The options, checked, with what the gate keeps between requests. */
export type GateSettings = Router<FetchContext> & {
  readonly upstream: Destination | undefined;
  readonly forwardAuth: ProxyName | undefined;
  readonly memoryBytes: number;
};

export const GATE_OPTIONS = {
  ...ROUTER_OPTIONS,
  upstream: optional(
    v.pipe(
      v.custom<Upstream>(
        (value) => isBinding(value) || typeof value === "function" || isHttpUrl(value),
        `a binding, a function, or ${HTTP_URL}`,
      ),
      v.transform(destinationOf),
    ),
  ),
  forwardAuth: optional(oneOf(PROXY_NAMES)),
  memoryBytes: optional(integer(0)),
};

/** @throws {InputError}, or a `TypeError` for a bad option of the kernel's. */
export function readGateSettings(options: OrKeySets<GateOptions>): GateSettings {
  const [own, kernelOptions] = splitOptions(GATE_OPTIONS, options);
  checkUpstream(own);
  return gateSettingsOf(own, kernelOptions);
}

/** @param servers As `createRouter` takes them. @throws as `readGateSettings` does. */
export function gateSettingsOf(
  own: RecordOf<typeof GATE_OPTIONS>,
  kernelOptions: KernelOptions,
  servers?: Router<FetchContext>["mcp"],
): GateSettings {
  checkForwardAuth(own, Boolean(servers ?? own.mcp));
  const router = createRouter<FetchContext>(own, kernelOptions, servers);
  const {
    upstream,
    forwardAuth,
    memoryBytes = defaultMemoryBytes(router.limits.argumentBytes),
  } = own;
  return {
    ...router,
    upstream,
    forwardAuth,
    upstreamUrl: upstream?.url,
    needsOrigin: upstream !== undefined,
    sendsOnlyText: true,
    memoryBytes,
  };
}

function checkUpstream({
  upstream,
  authorize,
  mediator,
  mcp,
  forwardAuth,
}: RecordOf<typeof GATE_OPTIONS>): void {
  // With both, the router has the better complaint.
  if (authorize && mediator) return;
  if (mediator && mcp && !upstream)
    throw new InputError("mcp needs an upstream, to answer the handshake and the lists");
  if (upstream && !authorize && !mediator)
    throw new InputError(
      "upstream needs an authority, since a token alone runs nothing: give authorize or mediator",
    );
  if (authorize && !upstream && !forwardAuth)
    throw new InputError(
      "authorize needs an upstream or forwardAuth, for the calls that it approves",
    );
  if (forwardAuth && mcp && !upstream)
    throw new InputError("mcp needs an upstream: forwardAuth cannot filter a server's replies");
}

function checkForwardAuth(
  { forwardAuth, authorize, mediator, upstream }: RecordOf<typeof GATE_OPTIONS>,
  servesMcp: boolean,
): void {
  if (forwardAuth === undefined) return;
  if (mediator)
    throw new InputError(
      "give forwardAuth or mediator, not both: the shell runs a call itself, and the proxy would run it again",
    );
  if (!authorize)
    throw new InputError(
      "forwardAuth needs an authority, since a token alone runs nothing: give authorize",
    );
  if (forwardAuth === "envoy" && (upstream || servesMcp))
    throw new InputError(
      "a gate for Envoy serves nothing else, since Envoy would take any 200 for a yes: give upstream and MCP to another gate",
    );
}

export function destinationOf(upstream: Upstream): Destination {
  // In this order, because a service binding may itself be callable.
  if (isBinding(upstream)) return { send: (url, init) => upstream.fetch(new Request(url, init)) };
  if (typeof upstream === "function")
    return { send: (url, init) => upstream(new Request(url, init)) };
  return {
    url: readUrl(upstream),
    // Cloudflare would otherwise answer a GET from its cache, with another caller's reply.
    send: (url, init) => fetch(url, { ...init, cache: "no-store" }),
  };
}
