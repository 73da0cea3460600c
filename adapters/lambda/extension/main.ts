// The executable `extensions/capgate`.

import { once } from "node:events";
import { basename } from "node:path";
import { messageOf } from "capgate/core";
import { parseEnvelope, readEnvelope } from "../../common/http/envelope.ts";
import { createKernel } from "../../common/index.ts";
import { optionsFromVariables, type Variables } from "../../common/variables.ts";
import { extensionAddress } from "../address.ts";
import { ExtensionsApi } from "./extensions-api.ts";
import { createExtensionServer } from "./server.ts";

/** Chio's extension exits with this on any failure. */
const FAILURE = 2;

async function start(): Promise<void> {
  const kernel = createKernel(optionsFromVariables(process.env as Variables));
  const server = createExtensionServer((body, header) => {
    const { token, call } = readEnvelope(parseEnvelope(body, kernel.limits), header);
    return kernel.check(token, call);
  }, kernel.limits);
  await once(server.listen(extensionAddress()), "listening");
}

async function run(): Promise<void> {
  const address = process.env.AWS_LAMBDA_RUNTIME_API;
  if (!address)
    throw new Error(
      "AWS_LAMBDA_RUNTIME_API is not set: Lambda starts this program from /opt/extensions",
    );
  const api = new ExtensionsApi(address);
  await api.register(basename(process.argv[1] as string));

  let phase: "init" | "exit" = "init";
  try {
    // The first poll tells Lambda to start the handler, so the server has to be listening by then.
    await start();
    phase = "exit";
    while ((await api.next()).eventType !== "SHUTDOWN");
  } catch (error) {
    const errorType = phase === "init" ? "Extension.ConfigInvalid" : "Extension.UnknownReason";
    await api.reportError(phase, errorType, messageOf(error)).catch(() => undefined);
    throw error;
  }
}

run().then(
  () => process.exit(0),
  (error: unknown) => {
    console.error(JSON.stringify({ event: "capgate.failure", message: messageOf(error) }));
    process.exit(FAILURE);
  },
);
