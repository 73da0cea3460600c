/** Takes a tenant's tables back to schema version 4, with every event whole. */
export const BEFORE_QUEUES = `
  UPDATE events SET json = json_set(json,
    iif(seq = 0, '$.data.parameters', '$.data.receipt.action.parameters'),
    json((SELECT parameters FROM events AS first WHERE action_id = events.action_id AND seq = 0)))
    WHERE parameters IS NOT NULL;
  ALTER TABLE events DROP COLUMN parameters;
  DROP INDEX actions_queued;
  ALTER TABLE actions DROP COLUMN actuator;
  ALTER TABLE actions DROP COLUMN call_bytes;
  DROP TABLE usage;`;
