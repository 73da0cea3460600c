import { readClock } from "#core";
import { Connections } from "./execution/connections.ts";
import { Scheduler } from "./execution/scheduler.ts";
import { Notary } from "./notary.ts";
import type { Options } from "./options.ts";
import type { ShellVariables } from "./runtime.ts";
import { ActionStore } from "./store/actions.ts";
import type { Database } from "./store/database.ts";
import { KeyStore } from "./store/keys.ts";
import { Ledger } from "./store/ledger.ts";
import { Settings } from "./store/settings.ts";
import { TokenStore } from "./store/tokens.ts";
import { Turns } from "./turns.ts";

/** All of one tenant's state. */
export class Tenant {
  readonly database: Database;
  readonly variables: ShellVariables;
  readonly options: Options;
  readonly name: string;
  readonly notary: Notary;
  readonly settings: Settings;
  readonly keys: KeyStore;
  readonly tokens: TokenStore;
  readonly ledger: Ledger;
  readonly actions: ActionStore;
  readonly scheduler: Scheduler;
  readonly connections: Connections;
  /** Requests interleave while a guard runs, so those on one action or request id take turns. */
  readonly turns = new Turns();
  /** For each action that calls without a request id are waiting on, the last of them to arrive. */
  readonly collectors = new Map<string, object>();

  constructor(database: Database, variables: ShellVariables, options: Options) {
    const { name, seed } = database.identity();
    this.database = database;
    this.variables = variables;
    this.options = options;
    this.name = name;
    this.notary = new Notary(seed);
    this.settings = new Settings(database, name, options.guards);
    this.keys = new KeyStore(database, name);
    this.tokens = new TokenStore(database);
    this.ledger = new Ledger(database);
    this.actions = new ActionStore(database, this.notary);
    this.scheduler = new Scheduler(this);
    this.connections = new Connections(name, variables, options);
  }

  now(): number {
    return readClock(this.options.clock);
  }
}
