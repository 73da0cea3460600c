/**
 * A database at version n has had the first n of these run on it. One that has shipped is never
 * edited: a change to a table, or one that the JSON already in it does not fit, is a new entry.
 */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

   CREATE TABLE keys (
     id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, role TEXT NOT NULL, name TEXT NOT NULL,
     json TEXT NOT NULL);
   CREATE INDEX keys_by_name ON keys (role, name);

   CREATE TABLE tokens (
     digest TEXT PRIMARY KEY, id TEXT NOT NULL, subject TEXT NOT NULL, scope_hash TEXT NOT NULL,
     expires_at REAL NOT NULL, json TEXT NOT NULL);
   CREATE INDEX tokens_by_id ON tokens (id, subject, expires_at);
   CREATE TABLE revocations (capability_id TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

   CREATE TABLE actions (
     seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, principal TEXT NOT NULL,
     request_id TEXT NOT NULL, status TEXT NOT NULL, due_at REAL, joinable_by TEXT,
     json TEXT NOT NULL, UNIQUE (principal, request_id));
   CREATE INDEX actions_by_status ON actions (status);
   CREATE INDEX actions_due ON actions (status, due_at) WHERE due_at IS NOT NULL;
   CREATE INDEX actions_joinable ON actions (principal, joinable_by) WHERE joinable_by IS NOT NULL;
   CREATE TABLE events (
     action_id TEXT NOT NULL, seq INTEGER NOT NULL, json TEXT NOT NULL,
     PRIMARY KEY (action_id, seq));
   CREATE TABLE notices (
     action_id TEXT PRIMARY KEY, attempts INTEGER NOT NULL, due_at REAL NOT NULL) WITHOUT ROWID;
   CREATE TABLE consumed (id TEXT PRIMARY KEY) WITHOUT ROWID;

   CREATE TABLE nonces (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID;
   CREATE INDEX nonces_by_expiry ON nonces (expires_at);
   CREATE TABLE budgets (
     capability_id TEXT NOT NULL, grant_index INTEGER NOT NULL, invocations INTEGER NOT NULL,
     cost INTEGER NOT NULL, PRIMARY KEY (capability_id, grant_index)) WITHOUT ROWID;
   CREATE TABLE accounts (
     id TEXT PRIMARY KEY, reserved INTEGER NOT NULL, captured INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE leases (
     parent_id TEXT NOT NULL, child_id TEXT NOT NULL, share INTEGER NOT NULL,
     holders INTEGER NOT NULL, PRIMARY KEY (parent_id, child_id)) WITHOUT ROWID;`,

  "CREATE TABLE sealed_calls (action_id TEXT PRIMARY KEY, bytes BLOB NOT NULL);",

  // For tokens of our own schema. A row of Chio's has the owner `{}`.
  `CREATE TABLE owned_budgets (
     capability_id TEXT NOT NULL, owner TEXT NOT NULL, grant_index INTEGER NOT NULL,
     invocations INTEGER NOT NULL, cost INTEGER NOT NULL,
     PRIMARY KEY (capability_id, owner, grant_index)) WITHOUT ROWID;
   INSERT INTO owned_budgets SELECT capability_id, '{}', grant_index, invocations, cost FROM budgets;
   DROP TABLE budgets;
   ALTER TABLE owned_budgets RENAME TO budgets;

   CREATE TABLE family_tokens (
     digest TEXT PRIMARY KEY, family TEXT NOT NULL, bytes INTEGER NOT NULL, json TEXT NOT NULL);
   CREATE INDEX family_tokens_by_family ON family_tokens (family, bytes);`,

  // A signed list has its entries in order. No row is ever deleted, so the epochs only grow.
  `CREATE TABLE ordered_revocations (
     epoch INTEGER PRIMARY KEY, capability_id TEXT NOT NULL UNIQUE, at INTEGER NOT NULL);
   INSERT INTO ordered_revocations (capability_id, at)
     SELECT capability_id, at FROM revocations ORDER BY at, capability_id;
   DROP TABLE revocations;
   ALTER TABLE ordered_revocations RENAME TO revocations;`,

  // A queue for each actuator and agent, and parameters stored once. The events so far stay whole,
  // and an action that has settled by now needs no place in a queue.
  `ALTER TABLE actions ADD COLUMN actuator TEXT;
   ALTER TABLE actions ADD COLUMN call_bytes INTEGER;
   UPDATE actions SET (actuator, call_bytes) = (
     SELECT json_extract(events.json, '$.data.actuator'),
       length(CAST(events.json AS BLOB)) + coalesce(length(sealed_calls.bytes), 0)
     FROM events LEFT JOIN sealed_calls USING (action_id)
     WHERE action_id = actions.id AND events.seq = 0)
     WHERE status IN ('pending_approval', 'execution_pending');
   CREATE INDEX actions_queued ON actions (actuator, principal, due_at, id, call_bytes)
     WHERE status = 'execution_pending';
   ALTER TABLE events ADD COLUMN parameters TEXT;
   CREATE TABLE usage (principal TEXT PRIMARY KEY, bytes REAL NOT NULL, at REAL NOT NULL) WITHOUT ROWID;`,
];
