// The gate of `capgate serve`: one set of options, for MCP on `node:http` and for the rest.

import { InputError } from "#core";
import { platform } from "#platform";
import type { Authority } from "../../../host/authority/contract.ts";
import { createExchangeOn } from "../../../host/authority/oidc/exchange.ts";
import type { TokenExchange } from "../../../host/authority/oidc/types.ts";
import {
  GATE_OPTIONS,
  type GateSettings,
  gateSettingsOf,
} from "../../../host/gate/fetch/settings.ts";
import type { ProxyName } from "../../../host/gate/forward-auth/proxies.ts";
import type { McpServer } from "../../../host/gate/mcp/server.ts";
import type { Router } from "../../../host/gate/router.ts";
import { splitOptions } from "../../../host/gate/settings.ts";
import type { ServerConfig } from "../config/servers.ts";
import type { ServeContext } from "./http/incoming.ts";
import type { ServeOptions } from "./options.ts";

export interface ServeSettings {
  /** For the MCP paths, and for a reverse proxy's questions. */
  readonly router: Router<ServeContext>;
  /** For every other path. */
  readonly httpGate: GateSettings;
  readonly exchange: TokenExchange | undefined;
  readonly forwardAuth: ProxyName | undefined;
}

/** @throws {InputError} */
export function serversOf({ server, config }: ServeOptions): ReadonlyMap<string, ServerConfig> {
  const servers = config?.servers ?? new Map<string, ServerConfig>();
  const needsNone = Boolean(config?.gate.forwardAuth ?? config?.gate.upstream);
  if (server ? servers.size > 0 : servers.size === 0 && !needsNone)
    throw new InputError(
      "give either one server, after -- or by --url, or a --config file with mcpServers, upstream or forwardAuth",
    );
  if (server) return new Map([[server.name, { address: server.address, shared: false }]]);
  if (servers.size === 0 && config?.gate.mcp)
    throw new InputError("mcp needs mcpServers, where a server may also be a URL");
  if (config?.gate.mcp?.server_id !== undefined)
    throw new InputError("mcp.server_id does not go with mcpServers, where each has its own name");
  return servers;
}

/** @throws {InputError} */
export function readServeSettings(
  { config, trustedIssuers, issuerKeySets }: ServeOptions,
  authorize: Authority<ServeContext> | undefined,
  mcpServers: ReadonlyMap<string, McpServer>,
  reporting: { readonly log: (entry: object) => void },
): ServeSettings {
  const { mcp: _mcp, ...given } = config?.gate ?? {};
  const exchange =
    config?.exchange && createExchangeOn(platform, { log: reporting.log, ...config.exchange });
  const [own, kernelOptions] = splitOptions(GATE_OPTIONS, {
    ...reporting,
    ...given,
    trustedIssuers: [given.trustedIssuers ?? [], trustedIssuers].flat(),
    issuerKeySets: [...(given.issuerKeySets ?? []), ...issuerKeySets],
    authorize,
    exchange,
  });
  const gate = gateSettingsOf(own, kernelOptions, mcpServers.size > 0 ? mcpServers : undefined);
  return {
    router: { ...gate, needsOrigin: false } as Router<ServeContext>,
    httpGate: {
      ...gate,
      // Only a spelling such as `/a/../mcp` gets here, and it must not reach the upstream.
      mcp: gate.mcp && new Map(),
      forwardAuth: undefined,
    },
    exchange,
    forwardAuth: gate.forwardAuth,
  };
}
