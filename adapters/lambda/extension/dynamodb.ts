// A bundle of its own, so that the AWS SDK costs nothing where no table is set.

import { BatchWriteItemCommand, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { WriteBatch } from "./receipt-queue.ts";

/** A connection may have died while the environment was frozen. */
const TIMEOUT_MS = 5000;

export function tableWriter(table: string): WriteBatch {
  // The queue does the retrying.
  const client = new DynamoDBClient({ maxAttempts: 1 });
  return async (items) => {
    const RequestItems = { [table]: items.map((Item) => ({ PutRequest: { Item } })) };
    const { UnprocessedItems = {} } = await client.send(
      new BatchWriteItemCommand({ RequestItems }),
      {
        abortSignal: AbortSignal.timeout(TIMEOUT_MS),
      },
    );
    const requests = Object.values(UnprocessedItems).flat();
    const unprocessed = new Set(requests.map(({ PutRequest }) => PutRequest?.Item?.receipt_id?.S));
    return items.filter(({ receipt_id }) => unprocessed.has(receipt_id.S));
  };
}
