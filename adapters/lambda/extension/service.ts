// What the extension does between its start and its shutdown, as its variables say.

import { once } from "node:events";
import { hashJson, InputError, messageOf, stringifyJson } from "#core";
import * as platform from "#platform";
import { signerOf } from "../../../host/crypto/signer.ts";
import { parseEnvelope, readEnvelope } from "../../../host/gate/http/envelope.ts";
import type { KernelOptions } from "../../../host/kernel/options.ts";
import { optionsFromVariables, type Variables } from "../../../host/kernel/variables.ts";
import { createKernel } from "../../../host/public.ts";
import { extensionAddress } from "../address.ts";
import { checkChioRequest, readStoredTokens } from "./chio-request.ts";
import { report } from "./log.ts";
import { ReceiptQueue } from "./receipt-queue.ts";
import { mergeJson, recordCheck, reportUnwritten, type Sinks } from "./recorder.ts";
import { createExtensionServer } from "./server.ts";

/** Few enough for a shutdown to write: three rounds of its writers. */
const DEFAULT_QUEUE = 1000;

export interface Service {
  /** Stores what records it can by the deadline, in Unix ms, and reports the rest. */
  stop(deadlineMs: number): Promise<void>;
}

/** Resolves once it listens. */
export async function startService(env: NodeJS.ProcessEnv): Promise<Service> {
  const options = optionsFromVariables(env as Variables);
  const kernel = createKernel(options);
  const stored = readStoredTokens(env.CHIO_CAPABILITY_TOKENS_JSON);
  const sinks = {
    queue: await queueOf(env),
    deniesOverflow: deniesOverflow(env),
    signing: await signingOf(env, options),
  };

  const server = createExtensionServer(async (bytes, header) => {
    const body = parseEnvelope(bytes, kernel.limits);
    // Before the check, so that no verdict grows old while it waits.
    if (sinks.queue) await sinks.queue.catchUp();
    if (body.request !== undefined) {
      const { token, call } = readEnvelope(body, header);
      const verdict = await kernel.check(token, call);
      return (await recordCheck(sinks, { call, verdict })).verdict;
    }
    const checked = await checkChioRequest(kernel, stored, body, header);
    const { observation, verdict } = await recordCheck(sinks, checked);
    // Echoed, but not recorded: a caller may have put anything in it.
    const metadata = `{"metadata":${stringifyJson(body.metadata ?? null)}}`;
    return mergeJson(observation, mergeJson(verdict, metadata));
  }, kernel.limits);
  await once(server.listen(extensionAddress()), "listening");

  return {
    async stop(deadlineMs) {
      server.close().closeAllConnections();
      const left = (await sinks.queue?.drain(deadlineMs)) ?? [];
      const ids = left.map(({ receipt_id }) => receipt_id.S);
      // Lambda cuts a line at 256 KB.
      const reports = [];
      while (ids.length > 0) reports.push(reportUnwritten(ids.splice(0, 1000)));
      await Promise.all(reports);
    },
  };
}

async function queueOf(env: NodeJS.ProcessEnv): Promise<Sinks["queue"]> {
  const table = env.CHIO_RECEIPT_TABLE;
  if (!table) return undefined;
  const capacity = Number(env.CAPGATE_RECEIPT_QUEUE || DEFAULT_QUEUE);
  if (!Number.isSafeInteger(capacity) || capacity < 1)
    throw new InputError("CAPGATE_RECEIPT_QUEUE must be a number of records, at least 1");
  // Only with a table, because Node takes a while to load TLS.
  const { tableWriter } = await import("./aws/dynamodb.ts");
  return new ReceiptQueue(tableWriter(table, env), capacity, (error) =>
    report("capgate.table_error", { name: (error as Error).name, message: messageOf(error) }),
  );
}

function deniesOverflow(env: NodeJS.ProcessEnv): boolean {
  const choice = env.CAPGATE_RECEIPT_OVERFLOW || "log";
  if (choice !== "log" && choice !== "deny")
    throw new InputError("CAPGATE_RECEIPT_OVERFLOW must be log or deny");
  return choice === "deny";
}

async function signingOf(
  env: NodeJS.ProcessEnv,
  options: KernelOptions,
): Promise<Sinks["signing"]> {
  if (!env.CAPGATE_SIGNING_KEY) return undefined;
  const key = await signerOf(platform, env.CAPGATE_SIGNING_KEY, "CAPGATE_SIGNING_KEY");
  return { key, policyHash: hashJson(platform.backend, options) };
}
