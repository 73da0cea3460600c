import { type Json, parseJson } from "#core";
import { randomHex } from "../../host/crypto/bytes.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import type { SqlValue, TenantStorage } from "../runtime.ts";
import { MIGRATIONS } from "./schema.ts";

/** The books do not add up. The tenant then runs nothing until an admin has looked. */
export class IntegrityError extends Error {
  override name = "IntegrityError";
}

export class Database {
  readonly storage: TenantStorage;
  /** Set during a transaction. */
  #effects: (() => void)[] | undefined;

  constructor(storage: TenantStorage) {
    this.storage = storage;
  }

  all<Row>(query: string, ...values: SqlValue[]): Row[] {
    return this.storage.sql.exec(query, ...values).toArray() as Row[];
  }

  one<Row>(query: string, ...values: SqlValue[]): Row | undefined {
    return this.all<Row>(query, ...values)[0];
  }

  run(query: string, ...values: SqlValue[]): void {
    this.all(query, ...values);
  }

  /** The values in a query's column `json`, with 64-bit integers exact. */
  documents<T = Json>(query: string, ...values: SqlValue[]): T[] {
    return this.all<{ json: string }>(query, ...values).map(({ json }) => parseJson(json) as T);
  }

  /** All of `work` or none. The runtime lets nothing leave the object until it is on disk. */
  transaction<T>(work: () => T): T {
    const outer = this.#effects;
    const effects: (() => void)[] = [];
    this.#effects = effects;
    try {
      const result = this.storage.transactionSync(work);
      this.#effects = outer;
      for (const effect of effects) this.onCommit(effect);
      return result;
    } catch (error) {
      this.#effects = outer;
      if (error instanceof IntegrityError)
        this.run("INSERT OR REPLACE INTO settings VALUES ('integrity_latch', ?)", error.message);
      throw error;
    }
  }

  /** For what is kept in memory, which a rollback would not undo. */
  onCommit(effect: () => void): void {
    if (this.#effects) this.#effects.push(effect);
    else effect();
  }

  hasTable(name: string): boolean {
    return this.one("SELECT 1 FROM sqlite_master WHERE name = ?", name) !== undefined;
  }

  exists(): boolean {
    return this.hasTable("tenant");
  }

  /** Makes the tenant and its signing key, unless it exists. */
  create(name: string): void {
    if (this.exists()) return;
    this.transaction(() => {
      this.run("CREATE TABLE tenant (name TEXT, seed TEXT, schema_version INTEGER)");
      this.run("INSERT INTO tenant VALUES (?, ?, 0)", name, randomHex(32));
    });
  }

  identity(): { name: string; seed: string; schema_version: number } {
    return this.one("SELECT * FROM tenant") as ReturnType<Database["identity"]>;
  }

  /** @throws {RequestError} for a database from a later release, which is left as it is. */
  migrate(): void {
    const version = this.identity().schema_version;
    if (version === MIGRATIONS.length) return;
    if (version > MIGRATIONS.length) {
      const message = `the database is at schema version ${version}, and this release knows only ${MIGRATIONS.length}`;
      throw new RequestError(503, "store_unavailable", message);
    }
    this.transaction(() => {
      for (const migration of MIGRATIONS.slice(version)) this.run(migration);
      this.run("UPDATE tenant SET schema_version = ?", MIGRATIONS.length);
    });
  }
}

/** For a part that works through the stores, and runs no SQL of its own. */
export type Transactions = Pick<Database, "transaction">;
