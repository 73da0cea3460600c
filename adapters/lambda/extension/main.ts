// The executable `extensions/capgate`: its life under Lambda's Extensions API.

import { basename } from "node:path";
import { messageOf } from "#core";
import { ExtensionsApi } from "./extensions-api.ts";
import { type Service, startService } from "./service.ts";

/** Chio's extension exits with this on any failure. */
const FAILURE = 2;
/** Left at shutdown for the last log lines and the exit. */
const MARGIN_MS = 200;
/** For the records, when there is no deadline to go by. */
const GRACE_MS = 1500;

async function run(): Promise<void> {
  const address = process.env.AWS_LAMBDA_RUNTIME_API;
  if (!address)
    throw new Error(
      "AWS_LAMBDA_RUNTIME_API is not set: Lambda starts this program from /opt/extensions",
    );
  const api = new ExtensionsApi(address);
  await api.register(basename(process.argv[1] as string));

  let service: Service | undefined;
  try {
    // The first poll tells Lambda to start the handler, so the server has to be listening by then.
    service = await startService(process.env);
    await service.stop(await Promise.race([shutdown(api), termination()]));
  } catch (error) {
    await service?.stop(Date.now() + GRACE_MS);
    const [phase, errorType] = service
      ? (["exit", "Extension.UnknownReason"] as const)
      : (["init", "Extension.ConfigInvalid"] as const);
    await api.reportError(phase, errorType, messageOf(error)).catch(() => undefined);
    throw error;
  }
}

/** Each of these two gives the time by which the service must have stopped. */
async function shutdown(api: ExtensionsApi): Promise<number> {
  for (;;) {
    const { eventType, deadlineMs } = await api.next();
    if (eventType === "SHUTDOWN")
      return deadlineMs ? deadlineMs - MARGIN_MS : Date.now() + GRACE_MS;
  }
}

function termination(): Promise<number> {
  return new Promise((resolve) => process.on("SIGTERM", () => resolve(Date.now() + GRACE_MS)));
}

run().then(
  () => process.exit(0),
  (error: unknown) => {
    console.error(JSON.stringify({ event: "capgate.failure", message: messageOf(error) }));
    process.exit(FAILURE);
  },
);
