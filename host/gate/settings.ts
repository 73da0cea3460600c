// Checks the options that hosts share, and makes from them what the pipeline works with.

import * as v from "valibot";
import { expected, InputError, isPlainObject } from "#core";
import { backend } from "#platform";
import { createChecker, kernelOf } from "../kernel/kernel.ts";
import type { KernelOptions } from "../kernel/options.ts";
import { MUST_BE_ENFORCED } from "../kernel/wire-verdict.ts";
import type { ShellAddress } from "../shell-client/connection.ts";
import type { Authorize } from "./authority.ts";
import { verifyCaller } from "./caller.ts";
import type { Log } from "./decision-log.ts";
import { findTarget, prepareRoutes } from "./http/routes.ts";
import { isHttpUrl, readUrl, type UpstreamUrl } from "./http/upstream-url.ts";
import { Sealer } from "./mcp/sealer.ts";
import { Tasks } from "./mcp/tasks.ts";
import type { Router } from "./router.ts";
import {
  boolean,
  callback,
  integer,
  list,
  matching,
  oneOf,
  optional,
  parse,
  type RecordOf,
  record,
  text,
} from "./schema.ts";

/** Reads a host's own options. The rest are the kernel's, which refuses a name it does not know. */
export function splitOptions<Entries extends v.ObjectEntries>(
  entries: Entries,
  options: unknown,
): [own: RecordOf<Entries>, kernel: KernelOptions] {
  if (!isPlainObject(options)) return expected("options", options, undefined);
  const part = (isOwn: boolean): unknown =>
    Object.fromEntries(
      Object.entries(options).filter(([name]) => Object.hasOwn(entries, name) === isOwn),
    );
  return [parse(record(entries), part(true)), part(false) as KernelOptions];
}

export const milliseconds = integer(0, 2 ** 31 - 1);

const Route = record({
  method: v.pipe(matching(/^[a-z]+$/i, "an HTTP method"), v.toUpperCase()),
  path: matching(/^(\/(:\w+|[\w.~@-][\w.~@:-]*|$))+$/, "a path such as /files/:name"),
  server_id: text,
  tool_name: text,
  opaque: v.optional(boolean, false),
  slashes: v.optional(boolean, false),
});

const consoleLog: Log = (entry) => console.log(JSON.stringify(entry));
const noLog: Log = () => undefined;

const LogOrFalse = v.pipe(
  v.custom<Log | false>((value) => value === false || typeof value === "function", "function"),
  v.transform((log) => log || noLog),
);

export const PIPELINE_OPTIONS = {
  routes: v.nullish(
    v.pipe(
      list(Route),
      v.transform((routes) => prepareRoutes(routes)),
    ),
    [],
  ),
  enforces: v.optional(list(oneOf(MUST_BE_ENFORCED)), []),
  authorizeTimeoutMs: v.optional(milliseconds, 10_000),
  log: v.optional(LogOrFalse, () => consoleLog),
};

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

const Cors = record({
  origins: list(matching(/^(\*|[a-z-]+:\/\/[^/*A-Z]+)$/, "an origin such as https://example.com")),
  maxAge: v.optional(integer(0, 86_400), 600),
});

export const ROUTER_OPTIONS = {
  ...PIPELINE_OPTIONS,
  mcp: optional(Mcp),
  authorize: optional(callback<Authorize<unknown>>()),
  mediator: optional(Mediator),
  cors: optional(Cors),
};

type RouterSettings = RecordOf<typeof ROUTER_OPTIONS> & {
  readonly upstream?: { readonly url?: UpstreamUrl } | undefined;
};

/** @throws {InputError}, or a `TypeError` for a bad option of the kernel's. */
export function createRouter<Context>(
  own: RouterSettings,
  kernelOptions: KernelOptions,
): Router<Context> {
  refuseConflicts(own);
  const { routes, mcp, mediator, upstream } = own;
  const usual = createChecker(backend, kernelOptions);
  const cumulative = mediator ? createChecker(backend, withCumulative(kernelOptions)) : undefined;
  const { limits, clock, opaqueArguments } = usual.settings;
  const secret = mcp?.sessionSecret;
  return {
    ...own,
    limits,
    clock,
    opaqueArguments,
    kernel: kernelOf(usual),
    identify: (token, claims) => verifyCaller({ usual, cumulative }, token, claims),
    findTarget: (method, path) => findTarget(routes, method, path, mcp?.path),
    mcp: mcp && { ...mcp, sessions: new Sealer("session", secret), tasks: new Tasks(secret) },
    hasUpstream: upstream !== undefined,
    upstreamUrl: upstream?.url,
  };
}

function refuseConflicts(own: RouterSettings): void {
  if (own.mediator && own.authorize) throw new InputError("give authorize or mediator, not both");
  if (own.mediator && own.mcp && !own.upstream)
    throw new InputError("mcp needs an upstream, to answer the handshake and the lists");
  if (own.mediator && own.routes.some(({ opaque }) => opaque))
    throw new InputError("a mediator takes only JSON, so no route can be opaque");
  if (own.upstream && !own.authorize && !own.mediator)
    throw new InputError(
      "upstream needs an authority, since a token alone runs nothing: give authorize or mediator",
    );
  if (own.authorize && !own.upstream)
    throw new InputError("authorize needs an upstream, for the calls that it approves");
}

/** Negotiating this tightens the rules for every delegated token, so it is only for those that need it. */
function withCumulative(options: KernelOptions): KernelOptions {
  const features = { ...options.peer?.features, cumulative_approval_budget: true };
  return { ...options, peer: { ...options.peer, features } };
}
