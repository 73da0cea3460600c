import { createGate } from "capgate/worker";
import { Response as MiniflareResponse } from "miniflare";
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

/**
 * Each host starts a gate whose `upstream` and `authorize` are functions of the test's, and gives
 * `fetch(path, init)`, `log()` and `stop()`.
 */
export const GATE_HOSTS = [
  ["workerd", startGateInWorkerd],
  ["Node", startGateInNode],
];

async function startGateInWorkerd({ upstream, authorize, ...options }) {
  const serviceBindings = upstream && {
    async UPSTREAM(request) {
      const response = await upstream(request);
      return new MiniflareResponse(response.body, response);
    },
    AUTHORIZE: async (request) => MiniflareResponse.json(await authorize(await request.json())),
  };
  const gate = await workerFrom("dist/worker.js", {
    bindings: variablesFor(options),
    serviceBindings,
  });
  let log = "";
  const runtime = await serveWorkers([gate], {
    handleRuntimeStdio(stdout, stderr) {
      stdout.on("data", (chunk) => {
        log += chunk;
      });
      stderr.resume();
    },
  });
  const { origin } = await runtime.ready;
  return {
    fetch: (path, init) => fetch(origin + path, { duplex: "half", redirect: "manual", ...init }),
    log: () => log,
    stop: () => runtime.dispose(),
  };
}

function startGateInNode(options) {
  let log = "";
  const gate = createGate({
    ...options,
    log(entry) {
      log += `${JSON.stringify(entry)}\n`;
    },
  });
  return {
    fetch: (path, init) =>
      gate.fetch(new Request(`http://gate.test${path}`, { duplex: "half", ...init })),
    log: () => log,
    stop() {},
  };
}

/** An upstream that notes what reaches it, and answers as `answer` does. */
export function recordingUpstream() {
  const upstream = async (request) => {
    const { pathname, search } = new URL(request.url);
    const headers = Object.fromEntries(request.headers);
    const seen = {
      method: request.method,
      path: pathname + search,
      headers,
      body: await request.text(),
    };
    upstream.seen.push(seen);
    return upstream.answer(seen);
  };
  upstream.reset = () =>
    Object.assign(upstream, { seen: [], answer: () => Response.json({ ran: true }) });
  return upstream.reset();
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
