// The built shell under Cloudflare's limit, which local workerd lacks: six requests of an object may
// wait for their headers, and the rest queue. Calls to other objects count too, the worse reading.

import { AsyncLocalStorage } from "node:async_hooks";
import { createShell } from "capgate/shell";

const current = new AsyncLocalStorage();
/** The URLs of requests that had to queue. */
const queued = [];
/** The first call to an object with `unlucky` in its name fails. */
let hasFailed = false;

async function limited(send, ...given) {
  const request = new Request(...given);
  const object = current.getStore();
  if (object.waiting < 6) object.waiting++;
  else {
    queued.push(request.url);
    await new Promise((resolve) => object.queue.push(resolve));
  }
  try {
    return await send(request);
  } finally {
    const next = object.queue.shift();
    if (next) next();
    else object.waiting--;
  }
}

const unlimited = fetch;
globalThis.fetch = (...given) => limited(unlimited, ...given);

/** Starts a request of its own for a call that names a `report`, and does not wait for it. */
const reporting = {
  name: "reporting",
  evaluate({ request }) {
    if (request.arguments.report) fetch(request.arguments.report).catch(() => undefined);
    return { verdict: "allow" };
  },
};

const shells = { plain: createShell(), guarded: createShell({ guards: [reporting] }) };

export class ShellTenant {
  #object = { waiting: 0, queue: [] };
  #tenant;

  constructor(state, variables) {
    const TENANTS = {
      idFromName: (name) => variables.TENANTS.idFromName(name),
      getByName: (name) => ({
        async fetch(request) {
          if (name.includes("unlucky") && !hasFailed) {
            hasFailed = true;
            throw new Error("overloaded");
          }
          return limited((own) => variables.TENANTS.getByName(name).fetch(own), request);
        },
      }),
    };
    this.#tenant = new shells[variables.SHELL].ShellTenant(state, { ...variables, TENANTS });
  }

  fetch(request) {
    return current.run(this.#object, () => this.#tenant.fetch(request));
  }

  alarm() {
    return current.run(this.#object, () => this.#tenant.alarm());
  }
}

export default {
  fetch: (request, variables) =>
    request.url.endsWith("/queued")
      ? Response.json(queued.splice(0))
      : shells.plain.worker.fetch(request, variables),
};
