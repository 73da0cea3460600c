// The servers of `capgate serve`, each at its path, with all that they keep running.

import { randomUUID } from "node:crypto";
import { InputError } from "#core";
import {
  createMcpServer,
  type McpServer,
  type McpServerOptions,
} from "../../../host/gate/mcp/server.ts";
import { Tasks } from "../../../host/gate/mcp/tasks.ts";
import type { ServerConfig } from "../config/servers.ts";
import type { OpenPeer } from "../peer.ts";
import { openPeer } from "../transport/index.ts";
import { Endpoint } from "./mcp/endpoint.ts";
import type { Reply } from "./mcp/reply.ts";
import type { Listening, ServeOptions } from "./options.ts";
import { Pool, shuttingDown } from "./servers/pool.ts";
import { type Member, Servers } from "./servers/servers.ts";
import { SharedServer } from "./servers/shared-server.ts";

/** For each server, since one session at the merged path takes a process of each. */
const PROCESSES = 96;
const PROCESSES_PER_ROOT = 48;

export class Backends {
  /** Both by path. */
  readonly endpoints = new Map<string, Endpoint>();
  readonly mcpServers = new Map<string, McpServer>();

  readonly #options: ServeOptions;
  readonly #idleMs: number;
  readonly #pool: Pool;
  readonly #shared: SharedServer[] = [];
  readonly #replies = new Set<Reply>();

  /** Starts nothing. @throws {InputError} */
  constructor(
    options: ServeOptions,
    servers: ReadonlyMap<string, ServerConfig>,
    listening: Listening,
  ) {
    this.#options = options;
    this.#idleMs = listening.idleMs;
    const members = [...servers].map(([name, server]) => this.#memberOf(name, server));
    const each = members.filter(({ hasOwnProcess }) => hasOwnProcess).length;
    const { maxProcesses = PROCESSES * each, maxProcessesPerRoot = PROCESSES_PER_ROOT * each } =
      listening;
    if (Math.min(maxProcesses, maxProcessesPerRoot) < each)
      throw new InputError(
        `serve: a cap on processes is below the ${each} that one session may need`,
      );
    this.#pool = new Pool({ ...listening, maxProcesses, maxProcessesPerRoot });

    const path = options.config?.gate.mcp?.path ?? "/mcp";
    if (options.server) this.#add(path, members, { server_id: options.server.name });
    else if (members.length > 0) {
      this.#add(path, members, { members: [...servers.keys()] });
      for (const member of members)
        this.#add(`${path.replace(/\/$/, "")}/${member.name}`, [member], {
          server_id: member.name,
        });
    }
  }

  /** The streams that would never end by themselves. */
  get endlessReplies(): number {
    return [...this.#replies].filter(({ isEndless }) => isEndless).length;
  }

  /** To be called every second. */
  tick(): void {
    for (const reply of this.#replies) void reply.tick();
    this.#pool.closeIdle();
    for (const server of this.#shared) server.closeIdle(this.#idleMs);
  }

  /** Ends the replies that are still open, and then the servers. */
  async close(): Promise<void> {
    for (const reply of this.#replies) reply.fail(shuttingDown("the call may have run"));
    await this.#pool.close();
    await Promise.all(this.#shared.map((server) => server.close()));
  }

  #memberOf(name: string, { address, shared }: ServerConfig): Member {
    const { config, server } = this.#options;
    const warn = (message: string): void => this.#options.warn(`${name}: ${message}`);
    const environment = { inherit: server ? "all" : "few", secrets: config?.variables } as const;
    const open: OpenPeer = ({ unrelated }) => {
      const peer = openPeer(address, { unrelated, warn, ...environment, hidesPaths: true });
      void peer.ended.then(({ why, exitCode }) => exitCode && warn(why));
      return peer;
    };
    if (!shared)
      return { name, address, open, isShared: false, hasOwnProcess: "command" in address };
    const sharedServer = new SharedServer(open, warn);
    this.#shared.push(sharedServer);
    return { name, address, open: sharedServer.open, isShared: true, hasOwnProcess: false };
  }

  #add(path: string, members: readonly Member[], names: McpServerOptions): void {
    const { config, warn } = this.#options;
    const { methods, sessionSecret } = config?.gate.mcp ?? {};
    const isMerged = names.members !== undefined;
    const endpoint = new Endpoint(
      new Servers({ members, isMerged, pool: this.#pool, warn }),
      this.#replies,
    );
    const { sessions, admit } = endpoint;
    this.endpoints.set(path, endpoint);
    const tasks = tasksOf(members, path, sessionSecret);
    this.mcpServers.set(path, {
      ...createMcpServer({ ...names, methods, sessions, sessionSecret }),
      tasks,
      admit,
    });
  }
}

/** The tasks of a process of ours, or of a shared server, end with it, so their ids need not outlast us. */
function tasksOf(members: readonly Member[], path: string, secret: string | undefined): Tasks {
  if (members.some(({ hasOwnProcess }) => hasOwnProcess)) return new Tasks(randomUUID(), true);
  if (members.some(({ isShared }) => isShared)) return new Tasks(randomUUID());
  // Or an id from one server would open the task of that number at another.
  return new Tasks(secret && `${path} ${secret}`);
}
