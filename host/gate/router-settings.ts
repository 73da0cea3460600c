// Checks the options of a whole gate, and makes from them what `router.ts` works with.

import * as v from "valibot";
import { InputError } from "#core";
import { backend } from "#platform";
import type { TokenExchange } from "../authority/oidc/types.ts";
import type { PublicKeys } from "../crypto/public-keys.ts";
import { createChecker, kernelOf } from "../kernel/kernel.ts";
import type { KernelOptions } from "../kernel/options.ts";
import type { ShellAddress } from "../shell-client/connection.ts";
import { kernelParts } from "./caller.ts";
import { RouteTable } from "./http/routes.ts";
import { isHttpUrl, readUrl } from "./http/upstream-url.ts";
import { createMcpServer, type McpServer } from "./mcp/server.ts";
import { OAuthResource } from "./oauth-resource.ts";
import type { Router } from "./router.ts";
import { integer, list, matching, optional, type RecordOf, record, text } from "./schema.ts";
import { authorizeOption, checkEnforces, PIPELINE_OPTIONS } from "./settings.ts";
import { TELEMETRY_OPTIONS } from "./telemetry/settings.ts";
import { telemetryFor } from "./telemetry/telemetry.ts";

export function isBinding(value: unknown): value is Exclude<ShellAddress, string | URL> {
  return typeof (value as { readonly fetch?: unknown }).fetch === "function";
}

export const HTTP_URL = "an HTTP URL with no credentials or fragment";

const Mediator = v.pipe(
  v.custom<ShellAddress>(
    (value) => isBinding(value) || isHttpUrl(value),
    `a binding, or ${HTTP_URL}`,
  ),
  v.custom<ShellAddress>(
    (value) => isBinding(value) || readUrl(`${value}`).query === "",
    "a URL with no query",
  ),
  v.transform((value) => (isBinding(value) ? value : readUrl(value).base)),
);

const Mcp = record({
  path: matching(/^\/[\w.~/-]*$/, "a path such as /mcp"),
  server_id: text,
  methods: v.optional(list(text), []),
  sessionSecret: optional(matching(/^.{32}/s, "at least 32 characters")),
});

const ExchangeOption = v.custom<TokenExchange>(
  (value) => typeof (value as Partial<TokenExchange>).forGate?.signIn === "function",
  "what createExchange, from capgate/oidc, gives",
);

const Cors = record({
  origins: list(matching(/^(\*|[a-z-]+:\/\/[^/*A-Z]+)$/, "an origin such as https://example.com")),
  maxAge: v.optional(integer(0, 86_400), 600),
});

export const ROUTER_OPTIONS = {
  ...PIPELINE_OPTIONS,
  ...TELEMETRY_OPTIONS,
  mcp: optional(Mcp),
  authorize: optional(authorizeOption<unknown>()),
  mediator: optional(Mediator),
  exchange: optional(ExchangeOption),
  cors: optional(Cors),
};

type RouterSettings = RecordOf<typeof ROUTER_OPTIONS>;

/**
 * @param servers By path, from a host that builds its own in place of the option `mcp`.
 * @throws {InputError}, or a `TypeError` for a bad option of the kernel's.
 */
export function createRouter<Context>(
  own: RouterSettings,
  kernelOptions: KernelOptions,
  servers = serversOf(own),
): Router<Context> {
  const { routes, mediator, exchange } = own;
  if (mediator && own.authorize) throw new InputError("give authorize or mediator, not both");
  checkEnforces(own);
  if (mediator && routes.some(({ opaque }) => opaque))
    throw new InputError("a mediator takes only JSON, so no route can be opaque");
  if (mediator && exchange)
    throw new InputError(
      "give exchange or mediator, not both: the shell knows a caller by its agent key, and a login has none",
    );
  const trustedIssuers = withKeyOf(exchange, kernelOptions.trustedIssuers);
  const usual = createChecker(backend, { ...kernelOptions, trustedIssuers });
  const cumulative = mediator
    ? createChecker(backend, withCumulative(kernelOptions), usual.trust)
    : undefined;
  const kernel = kernelOf(usual);
  const mcpPaths = [...(servers?.keys() ?? [])];
  const table = new RouteTable(routes, mcpPaths);
  return {
    ...own,
    ...telemetryFor(own, routes, [...(servers?.values() ?? [])]),
    ...kernelParts(usual, cumulative),
    kernel: { ...kernel, trust: (keys) => kernel.trust(withKeyOf(exchange, keys)) },
    findTarget: (method, path) => table.findTarget(method, path),
    mcp: servers,
    oauth: exchange && new OAuthResource(exchange.forGate, mcpPaths),
  };
}

function serversOf({ mcp, exchange }: RouterSettings): ReadonlyMap<string, McpServer> | undefined {
  if (mcp === undefined) return undefined;
  // A login's token keeps changing, so no session can be sealed under that.
  const sessionSecret = mcp.sessionSecret ?? exchange?.forGate.sessionSecret();
  return new Map([[mcp.path, createMcpServer({ ...mcp, sessionSecret })]]);
}

/** A gate always trusts its own exchange. */
function withKeyOf(exchange: TokenExchange | undefined, keys: PublicKeys): PublicKeys {
  return exchange ? [keys ?? [], exchange.forGate.publicKeys].flat() : keys;
}

/** Negotiating this tightens the rules for every delegated token, so it is only for those that need it. */
function withCumulative(options: KernelOptions): KernelOptions {
  const features = { ...options.peer?.features, cumulative_approval_budget: true };
  return { ...options, peer: { ...options.peer, features } };
}
