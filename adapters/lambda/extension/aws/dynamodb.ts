// DynamoDB's `BatchWriteItem`. The queue retries what the table refuses.

import { setTimeout as sleep } from "node:timers/promises";
import { AwsV4Signer } from "aws4fetch";
import * as v from "valibot";
import { type Reply, send } from "../http.ts";
import type { Item, WriteBatch } from "../receipt-queue.ts";
import { agentFor } from "./agents.ts";
import { credentialsProvider } from "./credentials.ts";
import { dynamoDbEndpoint } from "./endpoint.ts";

const TIMEOUT_MS = 5000;
const TICK_MS = 250;

// The signer needs `Headers`, which Node loads at first use: better here than during the first check.
const HEADERS = new Headers({
  "content-type": "application/x-amz-json-1.0",
  "x-amz-target": "DynamoDB_20120810.BatchWriteItem",
});

export function tableWriter(table: string, env: NodeJS.ProcessEnv): WriteBatch {
  const credentials = credentialsProvider(env);
  // Of the keys that are derived for each day.
  const cache = new Map<string, ArrayBuffer>();

  async function post(body: string, signal: AbortSignal): Promise<Reply> {
    const { url, region } = dynamoDbEndpoint(env);
    const request = { url: url.href, headers: HEADERS, body, service: "dynamodb", region, cache };
    const signed = await new AwsV4Signer({ ...request, ...(await credentials(signal)) }).sign();
    const headers = Object.fromEntries(signed.headers);
    return await send(url, { method: "POST", headers, agent: agentFor(url), signal }, body);
  }

  return async (items) => {
    const puts = items.map((Item) => ({ PutRequest: { Item } }));
    const body = JSON.stringify({ RequestItems: { [table]: puts } });
    const reply = await post(body, AbortSignal.timeout(TIMEOUT_MS)).catch(() =>
      // A freeze runs out the time or kills the connection, which says nothing about the table.
      post(body, timeoutWhileThawed()),
    );
    if (reply.status >= 300) throw errorIn(reply);
    const unprocessed = unprocessedIds(reply.body);
    return items.filter(({ receipt_id }) => unprocessed.has(receipt_id.S));
  };
}

function unprocessedIds(body: string): Set<string> {
  const tables: Record<string, { PutRequest: { Item: Item } }[]> =
    JSON.parse(body).UnprocessedItems ?? {};
  const puts = Object.values(tables).flat();
  return new Set(puts.map(({ PutRequest }) => PutRequest.Item.receipt_id.S));
}

/** Some of DynamoDB's errors spell `message` with a capital. */
const ErrorBody = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    __type: v.string(),
    message: v.optional(v.string()),
    Message: v.optional(v.string()),
  }),
);

/** Named by its type, such as `ThrottlingException`. A proxy's error has none. */
function errorIn({ status, body }: Reply): Error {
  const result = v.safeParse(ErrorBody, body);
  const { __type = "Error", message, Message } = result.success ? result.output : {};
  const error = new Error(message ?? Message ?? `DynamoDB answered with status ${status}`);
  error.name = __type.slice(__type.indexOf("#") + 1);
  return error;
}

/** Counts ticks, so that a freeze of any length costs only one. */
function timeoutWhileThawed(): AbortSignal {
  const controller = new AbortController();
  void (async () => {
    for (let ms = 0; ms < TIMEOUT_MS; ms += TICK_MS)
      await sleep(TICK_MS, undefined, { ref: false });
    controller.abort();
  })();
  return controller.signal;
}
