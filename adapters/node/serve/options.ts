// What `capgate serve` is told: by the command line, and by the member `serve` of its file.

import {
  expected,
  list,
  optional,
  record,
  type Shape,
  type TypeOf,
  text,
  unsigned,
  withDefault,
} from "#core";
import type { Config } from "../config/read-config.ts";
import type { ServerAddress } from "../peer.ts";

export interface ServeOptions {
  readonly config: Config | undefined;
  /** In place of the file's. It is at `/mcp`, with its names unchanged. */
  readonly server: { readonly name: string; readonly address: ServerAddress } | undefined;
  /** Beside the file's. */
  readonly trustedIssuers: readonly string[];
  readonly issuerKeySets: readonly string[];
  /** Other files that no tool may change. */
  readonly files: readonly string[];
  /** The folder of the counts, in place of the file's store. */
  readonly store: string | undefined;
  /** In place of the file's. */
  readonly serve: {
    readonly host?: string | undefined;
    readonly port?: number | undefined;
    readonly allowedHosts?: readonly string[] | undefined;
  };
  /** What a scraper of `/metrics` has to present. Without it there are no metrics. */
  readonly metricsSecret: string | undefined;
  /** Takes a line for the operator. */
  readonly warn: (message: string) => void;
}

const count: Shape<number> = (value, place) =>
  unsigned(1_000_000)(value, place) || expected("1 or more", value, place);

const milliseconds = unsigned(2 ** 31 - 1);

const hostName: Shape<string> = (value, place) =>
  /^([\w.-]+|\[[\da-f:]+\])$/i.test(text(value, place))
    ? (value as string).toLowerCase()
    : expected("a host name with no scheme or port", value, place);

// To Node, an empty one is every interface.
const address: Shape<string> = (value, place) =>
  text(value, place).replace(/^\[(.*)\]$/, "$1") ||
  expected("an address to listen on", value, place);

const Listening = record({
  host: withDefault(address, "127.0.0.1"),
  port: withDefault(unsigned(65_535), 8080),
  allowedHosts: withDefault(list(hostName), []),
  maxProcesses: optional(count),
  maxProcessesPerRoot: optional(count),
  maxSessions: withDefault(count, 4096),
  maxSessionsPerRoot: withDefault(count, 1024),
  idleMs: withDefault(milliseconds, 1_800_000),
  drainMs: withDefault(milliseconds, 10_000),
});

export type Listening = TypeOf<typeof Listening>;

/** @throws {InputError} */
export function readListening({ config, serve }: ServeOptions): Listening {
  const flags = Object.entries(serve).filter(([, value]) => value !== undefined);
  const given = { ...config?.serve, ...Object.fromEntries(flags) };
  return Listening(given, { parent: undefined, name: "serve" });
}
