// Tokens that have verified, revocations, and what may be used only once.

import {
  canonicalize,
  DEFAULT_LIMITS,
  type ExaminedToken,
  hashJson,
  type Link,
  utf8Length,
} from "#core";
import { backend } from "#platform";
import { TokenCache, type TokenEntry } from "../../host/kernel/token-cache.ts";
import type { Database } from "./database.ts";

// Tenants in one isolate share its memory, so they share this. It holds nothing that depends on trust.
const cache = new TokenCache(backend, { ...DEFAULT_LIMITS, cacheBytes: 16 * 1024 * 1024 });
const digests = new WeakMap<ExaminedToken, string>();

/** What is stored of one root and all that its holders delegate. */
export const FAMILY_QUOTA = { tokens: 1024, bytes: 16 * 1024 * 1024 };

export function digestOf(examined: ExaminedToken): string {
  const digest = digests.get(examined) ?? hashJson(backend, examined.token);
  digests.set(examined, digest);
  return digest;
}

/** @throws {InputError} */
export function readTokenEntry(token: unknown): TokenEntry {
  return cache.read(token);
}

export class TokenStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Only for a token of Chio's that has just verified. It is kept for good. */
  store(entry: TokenEntry): void {
    cache.keep(entry);
    const { token } = entry.examined;
    const digest = digestOf(entry.examined);
    if (this.#database.one("SELECT 1 FROM tokens WHERE digest = ?", digest)) return;
    const row = [
      digest,
      token.id,
      token.subject,
      entry.examined.scopeHash(),
      Number(token.expires_at),
    ];
    this.#database.run("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", ...row, canonicalize(token));
  }

  /**
   * Only for a token of ours that has just verified. Holders can mint any number of those, so a
   * family that is full loses the ones that no unfinished action needs. Says whether there was room.
   */
  storeInFamily(entry: TokenEntry): boolean {
    cache.keep(entry);
    const { token, root } = entry.examined;
    const digest = digestOf(entry.examined);
    if (this.#database.one("SELECT 1 FROM family_tokens WHERE digest = ?", digest)) return true;
    const family = hashJson(backend, [root.token.issuer, root.token.id]);
    const json = canonicalize(token);
    const bytes = utf8Length(json);
    if (!this.#hasRoom(family, bytes)) {
      this.#dropUnneeded(family);
      if (!this.#hasRoom(family, bytes)) return false;
    }
    this.#database.run(
      "INSERT INTO family_tokens VALUES (?, ?, ?, ?)",
      digest,
      family,
      bytes,
      json,
    );
    return true;
  }

  #hasRoom(family: string, bytes: number): boolean {
    const used = this.#database.one(
      "SELECT count(*) AS tokens, total(bytes) AS bytes FROM family_tokens WHERE family = ?",
      family,
    ) as typeof FAMILY_QUOTA;
    return used.tokens < FAMILY_QUOTA.tokens && used.bytes + bytes <= FAMILY_QUOTA.bytes;
  }

  #dropUnneeded(family: string): void {
    this.#database.run(
      `DELETE FROM family_tokens WHERE family = ? AND digest NOT IN (
         SELECT json_extract(json, '$.capability.digest') FROM actions
         WHERE status IN ('pending_approval', 'execution_pending'))`,
      family,
    );
  }

  withDigest(digest: string): string | undefined {
    return this.#database.one<{ json: string }>(
      `SELECT json FROM tokens WHERE digest = ?1
       UNION ALL SELECT json FROM family_tokens WHERE digest = ?1`,
      digest,
    )?.json;
  }

  /** The token that a link names. An issuer may have renewed it, so the longest-lived is taken. */
  namedBy({ capability_id, delegator, scope_hash }: Link): string | undefined {
    return this.#database.one<{ json: string }>(
      `SELECT json FROM tokens WHERE id = ? AND subject = ? AND scope_hash = coalesce(?, scope_hash)
       ORDER BY expires_at DESC LIMIT 1`,
      capability_id,
      delegator,
      scope_hash ?? null,
    )?.json;
  }

  /** @param id A token's id, or a subject's key. */
  revoke(id: string, now: number): void {
    const insert = "INSERT OR IGNORE INTO revocations (capability_id, at) VALUES (?, ?)";
    this.#database.run(insert, id, now);
  }

  isRevoked(id: string): boolean {
    return !!this.#database.one("SELECT 1 FROM revocations WHERE capability_id = ?", id);
  }

  revocations(): { capability_id: string; at: number }[] {
    return this.#database.all("SELECT capability_id, at FROM revocations ORDER BY at, epoch");
  }

  /** Each revocation advances it by one. */
  revocationEpoch(): number {
    const last = "SELECT epoch FROM revocations ORDER BY epoch DESC LIMIT 1";
    return this.#database.one<{ epoch: number }>(last)?.epoch ?? 0;
  }

  revocationsAfter(epoch: number, limit: number): { epoch: number; id: string }[] {
    return this.#database.all(
      "SELECT epoch, capability_id AS id FROM revocations WHERE epoch > ? ORDER BY epoch LIMIT ?",
      epoch,
      limit,
    );
  }

  /** Whether the nonce is new. It is then kept through the second `expiresAt`. */
  claimNonce(id: string, expiresAt: number, now: number): boolean {
    this.#database.run("DELETE FROM nonces WHERE expires_at < ?", now);
    const claim = "INSERT OR IGNORE INTO nonces VALUES (?, ?) RETURNING 1";
    return !!this.#database.one(claim, id, expiresAt);
  }

  /** Undoes one claim. Once that has expired, the nonce may be a later proof's, and stays so. */
  releaseNonce(id: string, expiresAt: number): void {
    this.#database.run("DELETE FROM nonces WHERE id = ? AND expires_at = ?", id, expiresAt);
  }

  isConsumed(id: string): boolean {
    return !!this.#database.one("SELECT 1 FROM consumed WHERE id = ?", id);
  }

  /** Whether this is the first time. It is kept for good. */
  consume(id: string): boolean {
    return !!this.#database.one("INSERT OR IGNORE INTO consumed VALUES (?) RETURNING 1", id);
  }
}
