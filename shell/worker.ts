// The Worker finds a request's tenant, and that tenant's Durable Object does all the rest.

import { readBody } from "../host/gate/fetch/read-body.ts";
import { isForDirectory, isListed, serveDirectory } from "./directory.ts";
import { isForSender, serveSender } from "./execution/sender.ts";
import { pageResponse } from "./http/console.ts";
import { adminSecret, credentialOf, unauthenticated } from "./http/credential.ts";
import { errorResponse } from "./http/responses.ts";
import { serve } from "./http/routes.ts";
import { BODY_BYTES } from "./limits.ts";
import { readOptions, type ShellOptions } from "./options.ts";
import type { Fetcher, ShellVariables, TenantState } from "./runtime.ts";
import { Database } from "./store/database.ts";
import { Tenant } from "./tenant.ts";

export interface Shell {
  /** The Worker's default export. */
  readonly worker: { fetch(request: Request, variables: ShellVariables): Promise<Response> };
  /** The Durable Object class, to be exported under this name and bound as `TENANTS`. */
  readonly ShellTenant: new (
    state: TenantState,
    variables: ShellVariables,
  ) => Fetcher & { alarm(): Promise<void> };
}

/** A shell with guards of your own. @throws {TypeError} on a bad option. */
export function createShell(given: ShellOptions = {}): Shell {
  const options = readOptions(given);

  class ShellTenant {
    readonly #state: TenantState;
    readonly #database: Database;
    readonly #variables: ShellVariables;
    #tenant: Tenant | undefined;

    constructor(state: TenantState, variables: ShellVariables) {
      this.#state = state;
      this.#database = new Database(state.storage);
      this.#variables = variables;
    }

    async fetch(request: Request): Promise<Response> {
      if (isForSender(request, this.#state, this.#variables)) return serveSender(this.#variables);
      if (isForDirectory(request)) return serveDirectory(this.#database, request);
      try {
        const body = new Uint8Array(await request.arrayBuffer());
        const credential = credentialOf(request, this.#variables);
        // Only the admin secret makes a tenant.
        if (credential.isAdminSecret && !this.#tenant) this.#database.create(credential.tenant);
        return await serve(this.#open(), credential, request, body);
      } catch (error) {
        return errorResponse(error);
      }
    }

    async alarm(): Promise<void> {
      this.#open()?.scheduler.onAlarm();
    }

    #open(): Tenant | undefined {
      if (this.#tenant === undefined && this.#database.exists()) {
        this.#database.migrate();
        this.#tenant = new Tenant(this.#database, this.#variables, options);
        this.#tenant.scheduler.arm();
      }
      return this.#tenant;
    }
  }

  return { worker: { fetch: forward }, ShellTenant };
}

async function forward(request: Request, variables: ShellVariables): Promise<Response> {
  try {
    adminSecret(variables);
    const { method, url, headers } = request;
    const page = method === "GET" ? pageResponse(new URL(url).pathname) : undefined;
    if (page !== undefined) return page;
    const body = request.body && ((await readBody(request, BODY_BYTES)) as BodyInit);
    const credential = credentialOf(request, variables);
    if (!(await isListed(variables, credential))) throw unauthenticated();
    return await variables.TENANTS.getByName(credential.tenant).fetch(
      new Request(url, { method, headers, body }),
    );
  } catch (error) {
    return errorResponse(error);
  }
}
