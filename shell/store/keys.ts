// Bearer keys. Each is 256 random bits, so its plain hash is as good as a slow one.

import { stringifyJson } from "#core";
import { backend } from "#platform";
import { randomHex } from "../../host/crypto/bytes.ts";
import type { Database } from "./database.ts";

export const SAFETY_TIERS = ["low", "standard", "high", "restricted"] as const;

export interface AgentRegistration {
  readonly role: "agent";
  readonly name: string;
  /** The public key that its tokens must name. */
  readonly subject: string;
  readonly capability?: string | undefined;
  readonly parent?: string | undefined;
  readonly model?: { model_id: string; safety_tier?: (typeof SAFETY_TIERS)[number] } | undefined;
  readonly filesystem_roots?: readonly string[] | undefined;
}

export interface ApproverRegistration {
  readonly role: "approver";
  readonly name: string;
  readonly public_key: string;
  /** Set when the shell holds the approver's signing key. */
  readonly seed?: string | undefined;
}

export type Registration =
  AgentRegistration | ApproverRegistration | { readonly role: "admin"; readonly name: string };

export type Key = Registration & { readonly id: string };
export type KeyOf<Role extends Key["role"]> = Extract<Key, { role: Role }>;

export function principalOf({ role, name }: Pick<Registration, "role" | "name">): string {
  return `${role}:${name}`;
}

export class KeyStore {
  readonly #database: Database;
  readonly #tenant: string;

  constructor(database: Database, tenant: string) {
    this.#database = database;
    this.#tenant = tenant;
  }

  /** The secret is given this once, and is not kept. */
  add(registration: Registration): { readonly key: Key; readonly secret: string } {
    const key = { id: `key_${randomHex(8)}`, ...registration };
    const secret = `cg_${this.#tenant}_${randomHex(32)}`;
    const row = [key.id, backend.sha256(secret), key.role, key.name, stringifyJson(key)];
    this.#database.run("INSERT INTO keys VALUES (?, ?, ?, ?, ?)", ...row);
    return { key, secret };
  }

  update(key: Key): void {
    this.#database.run("UPDATE keys SET json = ? WHERE id = ?", stringifyJson(key), key.id);
  }

  remove(id: string): void {
    this.#database.run("DELETE FROM keys WHERE id = ?", id);
  }

  withSecret(secret: string): Key | undefined {
    return this.#where("hash = ?", backend.sha256(secret))[0];
  }

  withId(id: string): Key | undefined {
    return this.#where("id = ?", id)[0];
  }

  has(id: string): boolean {
    return this.#database.one("SELECT 1 FROM keys WHERE id = ?", id) !== undefined;
  }

  /** An approver may have several keys, which all share one signing key. */
  approver(name: string): KeyOf<"approver"> | undefined {
    return this.#where("role = 'approver' AND name = ?", name)[0] as KeyOf<"approver"> | undefined;
  }

  all(): Key[] {
    return this.#where("true ORDER BY rowid");
  }

  #where(condition: string, ...values: string[]): Key[] {
    return this.#database.documents(`SELECT json FROM keys WHERE ${condition}`, ...values);
  }
}
