import { serveWorkers, workerFrom } from "../../build/workerd.ts";

export function variablesFor({ trustedIssuers, ...options }) {
  return {
    CHIO_TRUSTED_ISSUERS: JSON.stringify(trustedIssuers),
    CAPGATE_OPTIONS: JSON.stringify(options),
  };
}

/** A module in real workerd. By default, the built Worker. */
export async function startWorker(bindings, entry = "dist/worker.js") {
  const runtime = await serveWorkers([await workerFrom(entry, { bindings })], {
    handleRuntimeStdio: discard,
  });
  return { url: (await runtime.ready).origin, stop: () => runtime.dispose() };
}

function discard(...streams) {
  for (const stream of streams) stream.resume();
}

export function postEvaluate(url, body, headers = {}) {
  const isRaw =
    typeof body === "string" || body instanceof Uint8Array || body instanceof ReadableStream;
  return fetch(`${url}/v1/evaluate`, {
    method: "POST",
    body: isRaw ? body : JSON.stringify(body),
    headers,
    duplex: "half",
  });
}
