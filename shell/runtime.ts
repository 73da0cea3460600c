// The parts of Cloudflare's runtime that the shell uses. Declared here, so that the package's types
// need no others, and so that `capgate/shell` can be imported where there is no `cloudflare:workers`.

export type SqlValue = string | number | Uint8Array | null;

export interface TenantStorage {
  readonly sql: { exec(query: string, ...values: SqlValue[]): { toArray(): unknown[] } };
  transactionSync<T>(work: () => T): T;
  setAlarm(unixMilliseconds: number): Promise<void>;
}

export interface ObjectId {
  equals(other: ObjectId): boolean;
}

export interface TenantState {
  readonly id: ObjectId;
  readonly storage: TenantStorage;
}

export interface Fetcher {
  fetch(request: Request): Promise<Response>;
}

/** One end of a WebSocket between two objects. */
export interface Socket extends WebSocket {
  accept(): void;
}

/** What `capgate shell serve` puts around the shell. */
export interface Machine {
  /** A drain waits for `work`. Once one has begun, `work` is not started, and this never settles. */
  unlessDraining<T>(work: () => Promise<T>): Promise<T>;
}

export interface ShellVariables {
  /** A secret of at least 32 characters. Without it the shell serves nothing. */
  readonly CAPGATE_ADMIN_KEY?: string;
  readonly TENANTS: { getByName(name: string): Fetcher; idFromName(name: string): ObjectId };
  /** Unset on Cloudflare. */
  readonly CAPGATE_MACHINE?: Machine;
  /** Tenants' secrets and service bindings, each named `<TENANT>__<NAME>`. */
  readonly [name: string]: unknown;
}
