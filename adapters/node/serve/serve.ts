// `capgate serve`: the gate as a server on `node:http`, in front of MCP servers that it starts.

import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getSystemErrorMap } from "node:util";
import { InputError } from "#core";
import { errorAnswer } from "../../../host/gate/answers.ts";
import { FORWARD_AUTH_PATH } from "../../../host/gate/forward-auth/proxies.ts";
import { RECHECK_MS } from "../../../host/gate/recheck.ts";
import { within } from "../../../host/kernel/deadline.ts";
import { sendAnswer } from "../http/answer.ts";
import { authorityFor } from "./authority.ts";
import { Backends } from "./backends.ts";
import { isLoopback } from "./http/host-check.ts";
import { listenerFor } from "./http/listener.ts";
import { originOf } from "./http/origin.ts";
import { METRICS_PATH, Scraping } from "./http/scrape.ts";
import { LineLog } from "./log.ts";
import type { Metrics } from "./metrics.ts";
import { type Listening, readListening, type ServeOptions } from "./options.ts";
import { shuttingDown } from "./servers/pool.ts";
import { readServeSettings, serversOf } from "./settings.ts";
import { flushSpans, registeredTracer } from "./tracing.ts";

/** Longer than the minute for which load balancers reuse a connection. */
const KEEP_ALIVE_MS = 65_000;
const POLL_MS = 20;
/** For the last answers, log lines and spans to be read. */
const LAST_WORDS_MS = 1000;

export interface RunningGate {
  /** For the operator: where it listens, and what it relies on. */
  readonly notes: readonly string[];
  /** Takes no more requests, finishes those in flight, and ends the streams and the servers. */
  drain(): Promise<void>;
}

/** @throws {InputError}, and what opening the store does. */
export async function startGate(options: ServeOptions): Promise<RunningGate> {
  const listening = readListening(options);
  const servers = serversOf(options);
  const scraping = await Scraping.open(options.metricsSecret);
  const backends = new Backends(options, servers, listening);
  const authority = authorityFor(options, servers);
  const log = new LineLog(process.stdout);
  const reporting = { log: log.log, tracer: registeredTracer(), meter: scraping?.metrics };
  const settings = readServeSettings(options, authority.authorize, backends.mcpServers, reporting);

  const server = createServer({
    // A token and its parent in base64url, and a proof.
    maxHeaderSize: 3 * settings.router.limits.tokenBytes,
    // Node would drop a second `Authorization` unseen, where every other gate reads both.
    joinDuplicateHeaders: true,
    keepAliveTimeout: KEEP_ALIVE_MS,
  });
  const bound = await listen(server, listening);
  const { address } = bound;
  server.on("error", ({ code }: NodeJS.ErrnoException) =>
    options.warn(`a connection failed (${code})`),
  );

  const resource = settings.exchange?.forGate.resource;
  const names = [...listening.allowedHosts, listening.host.toLowerCase()];
  if (resource) names.push(new URL(resource).hostname);
  const checksHost = isLoopback(address) || listening.allowedHosts.length > 0;
  const listener = listenerFor(
    settings,
    backends.endpoints,
    checksHost ? names : undefined,
    scraping,
  );
  let openResponses = 0;
  const onClose = (): void => void openResponses--;
  server.on("request", (request, response) => {
    openResponses++;
    response.on("close", onClose);
    if (server.listening) return listener(request, response);
    response.setHeader("connection", "close");
    sendAnswer(response, errorAnswer(shuttingDown("nothing has run")));
  });
  if (scraping) addMetrics(scraping.metrics, backends, log);
  const ticker = setInterval(() => backends.tick(), RECHECK_MS);

  const origin = originOf(bound);
  return {
    notes: [
      ...[...backends.mcpServers].map(
        ([path, { server_id, members }]) =>
          `serving ${members ? "all servers" : server_id} at ${origin}${path}`,
      ),
      ...(scraping ? [`serving metrics at ${origin}${METRICS_PATH}`] : []),
      ...(settings.forwardAuth
        ? [`answering ${settings.forwardAuth} at ${origin}${FORWARD_AUTH_PATH}`]
        : []),
      ...(settings.httpGate.upstream ? [`serving the upstream's routes at ${origin}`] : []),
      ...authority.notes,
      ...(isLoopback(address)
        ? []
        : ["this address is not loopback, and tokens cross it unencrypted; put TLS in front"]),
    ],
    async drain() {
      const closed = new Promise((resolve) => server.close(resolve));
      const deadline = Date.now() + listening.drainMs;
      while (Date.now() < deadline && openResponses > backends.endlessReplies) await sleep(POLL_MS);
      authority.stopAsking();
      await backends.close();
      clearInterval(ticker);
      server.closeIdleConnections();
      await within(LAST_WORDS_MS, closed);
      authority.close();
      await within(LAST_WORDS_MS, Promise.all([log.finish(), flushSpans(options.warn)]));
    },
  };
}

function addMetrics(metrics: Metrics, backends: Backends, log: LineLog): void {
  const description = "The lines of the log that were lost to a slow reader.";
  const dropped = metrics.createCounter("capgate.log.dropped", { description, unit: "{line}" });
  dropped.add(0, {});
  log.onDropped = () => dropped.add(1, {});
  const connections = () => [...backends.endpoints.values()].flatMap((it) => it.connections);
  metrics.addGauge(
    "capgate.sessions",
    "The sessions that count against maxSessions.",
    () => connections().length,
  );
  metrics.addGauge("capgate.processes", "The processes that count against maxProcesses.", () =>
    connections().reduce((sum, { claim }) => sum + claim.processes, 0),
  );
}

async function listen(server: Server, { host, port }: Listening): Promise<AddressInfo> {
  try {
    await once(server.listen(port, host), "listening");
    return server.address() as AddressInfo;
  } catch (error) {
    const { errno = 0, code } = error as NodeJS.ErrnoException;
    throw new InputError(
      `cannot listen on port ${port} of ${host}: ${getSystemErrorMap().get(errno)?.[1] ?? code}`,
    );
  }
}
