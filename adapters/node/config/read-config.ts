// The `--config` file of `capgate proxy` and `capgate serve`.

import { dirname, resolve } from "node:path";
import { errorAt, InputError, isPlainObject, optional, type Place, prefixErrors } from "#core";
import type { ExchangeOptions } from "../../../host/authority/oidc/types.ts";
import type { GateOptions } from "../../../host/gate/fetch/options.ts";
import { GATE_OPTIONS } from "../../../host/gate/fetch/settings.ts";
import type { Members } from "../../../host/gate/mcp/message.ts";
import type { McpOptions } from "../../../host/gate/options.ts";
import { splitOptions } from "../../../host/gate/settings.ts";
import { readSettings } from "../../../host/kernel/options.ts";
import { type AuthorityConfig, readAuthority } from "./authority.ts";
import { readExchange, readPolicy } from "./exchange.ts";
import { withKeysRead } from "./keys.ts";
import { withoutLoops } from "./loops.ts";
import { members, without } from "./members.ts";
import { readServers, type ServerConfig } from "./servers.ts";
import { type Environment, Sources } from "./sources.ts";
import { parseConfig } from "./syntax.ts";

/** The gate's and the kernel's options as the file gives them: checked, but with no defaults. */
export type GateConfig = Partial<Omit<GateOptions, "mcp" | "authorize" | "exchange">> & {
  readonly mcp?: Partial<McpOptions>;
};

export interface Config {
  /** It may be empty, since a host can also be given its server on the command line. */
  readonly servers: ReadonlyMap<string, ServerConfig>;
  readonly gate: GateConfig;
  /** For `openAuthority`. */
  readonly authority: AuthorityConfig;
  /** For `createExchange`. */
  readonly exchange: ExchangeOptions | undefined;
  /** With its variables filled in. `capgate serve` checks it. */
  readonly serve: Members | undefined;
  /** The file itself, each file that it names, and the store's folder. All are absolute. */
  readonly files: readonly string[];
  /** The variables that it reads, but for such as `PATH` and `HOME`. No server should inherit them. */
  readonly variables: readonly string[];
}

/** What desktop clients keep beside their servers. */
const HARMLESS = ["$schema", "inputs", "sandbox", "globalShortcut", "preferences"];

/** @throws {InputError} naming the file and the place, and never a value. */
export function readConfig(file: string, env: Environment = process.env): Config {
  return prefixErrors(file, () => {
    const path = resolve(file);
    const sources = new Sources(dirname(path), env);
    const given = parseConfig(sources.read(path, undefined));
    if (!isPlainObject(given))
      throw new InputError("expected an object, with mcpServers, upstream or forwardAuth in it");
    const { mcpServers, servers, authority, exchange, serve, ...gate } = without(HARMLESS, given);
    if (mcpServers && servers) throw new InputError("give mcpServers or servers, not both");
    const place = top(servers ? "servers" : "mcpServers");
    const config = {
      servers: withoutLoops(readServers(servers ?? mcpServers, place, sources), place, path, env),
      gate: readGate(gate, sources),
      authority: readAuthority(authority, top("authority"), sources),
      exchange: optional((it, at) => readExchange(it, at, sources))(exchange, top("exchange")),
      serve: optional(members)(sources.expand(serve, top("serve")), top("serve")),
    };
    const { store } = config.authority;
    if (store && "folder" in store) sources.files.add(store.folder);
    return { ...config, files: [...sources.files], variables: [...sources.variables] };
  });
}

function top(name: string): Place {
  return { parent: undefined, name };
}

function readGate(written: Members, sources: Sources): GateConfig {
  const gate = { ...(sources.expand(written, undefined) as Members) };
  if (gate.authorize !== undefined)
    throw new InputError("a file cannot hold authorize; give the authority's options as authority");
  if (gate.trustedIssuers !== undefined)
    gate.trustedIssuers = withKeysRead(gate.trustedIssuers, top("trustedIssuers"), sources);
  if (typeof written.routes === "string") {
    gate.routes = readPolicy(written.routes, top("routes"), sources).routes;
    if (!gate.routes) throw errorAt(top("routes"), "the policy has no routes");
  }
  // The host supplies what the file leaves out of these.
  const mcp = gate.mcp && { path: "/", server_id: "", ...members(gate.mcp, top("mcp")) };
  const [, kernel] = splitOptions(GATE_OPTIONS, { trustedIssuers: [], ...gate, mcp });
  readSettings(kernel);
  return gate;
}
