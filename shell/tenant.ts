import { Reservations } from "./admission/hook.ts";
import { Quotas } from "./admission/quotas.ts";
import { closeIfLapsed } from "./approval/close-pending.ts";
import { Clock } from "./clock.ts";
import { KeyedMutex } from "./concurrency/keyed-mutex.ts";
import { WaitingRoom } from "./concurrency/waiting-room.ts";
import { Connections } from "./execution/connections.ts";
import { execute } from "./execution/execute.ts";
import { Rests } from "./execution/rests.ts";
import { Scheduler } from "./execution/scheduler.ts";
import { deliverNotice } from "./execution/webhook.ts";
import { UPLOAD_BYTES, UPLOAD_PATIENCE_MS } from "./limits.ts";
import type { Options } from "./options.ts";
import { PublishedList } from "./published-list.ts";
import type { ShellVariables } from "./runtime.ts";
import { ActionStore } from "./store/actions.ts";
import { Backlog } from "./store/backlog.ts";
import type { Database } from "./store/database.ts";
import { EncryptedCalls } from "./store/encrypted-calls.ts";
import { KeyStore } from "./store/keys.ts";
import { Ledger } from "./store/ledger.ts";
import { NoticeQueue } from "./store/notices.ts";
import { Settings } from "./store/settings.ts";
import { SyncSigner } from "./store/signer.ts";
import { TokenStore } from "./store/tokens.ts";
import { Usage } from "./store/usage.ts";

/**
 * All of one tenant's state, put together. Only the Worker and its routes know this class. Every
 * other part names the members that it needs in a `…Deps` type of its own.
 */
export class Tenant {
  readonly tenantName: string;
  readonly variables: ShellVariables;
  /** Whether the deployment has guards or an admission hook of its own. */
  readonly hasUsersCode: boolean;
  readonly clock: Clock;
  readonly signer: SyncSigner;

  readonly database: Database;
  readonly settings: Settings;
  readonly keys: KeyStore;
  readonly tokens: TokenStore;
  readonly ledger: Ledger;
  readonly encryptedCalls: EncryptedCalls;
  readonly backlog: Backlog;
  readonly usage: Usage;
  readonly actions: ActionStore;
  readonly notices: NoticeQueue;

  readonly publishedList: PublishedList;
  readonly reservations: Reservations;
  readonly connections: Connections;
  readonly rests: Rests;
  readonly quotas: Quotas;
  readonly scheduler: Scheduler;
  readonly uploads = new WaitingRoom(UPLOAD_BYTES, UPLOAD_PATIENCE_MS);
  /** Requests interleave while a guard runs, so those on one action or request id take a lock. */
  readonly locks = new KeyedMutex();
  readonly lastJoiners = new Map<string, object>();

  constructor(database: Database, variables: ShellVariables, options: Options) {
    const { name, seed } = database.identity();
    const { guards, admissionHook, clock } = options;
    this.tenantName = name;
    this.variables = variables;
    this.hasUsersCode = guards.length > 0 || admissionHook !== undefined;
    this.clock = new Clock(clock);
    this.signer = new SyncSigner(seed);

    this.database = database;
    this.settings = new Settings(database, name, guards, this.clock);
    this.keys = new KeyStore(database, name);
    this.tokens = new TokenStore(database);
    this.ledger = new Ledger(database);
    this.encryptedCalls = new EncryptedCalls(database);
    this.backlog = new Backlog(database);
    this.usage = new Usage(database, this.settings, this.clock);
    this.actions = new ActionStore(this);
    this.notices = new NoticeQueue(database);

    this.publishedList = new PublishedList(this);
    this.reservations = new Reservations(name, admissionHook);
    this.connections = new Connections(name, variables, this.hasUsersCode);
    this.rests = new Rests(this.settings, this.clock);
    this.quotas = new Quotas(this);
    this.scheduler = new Scheduler(this, database.storage, {
      execute: (id) => this.connections.unlessDraining(() => execute(this, id)),
      expire: (id) => this.locks.run(id, () => closeIfLapsed(this, this.actions.get(id))),
      notify: (id) => this.connections.unlessDraining(() => deliverNotice(this, id)),
    });
  }
}
