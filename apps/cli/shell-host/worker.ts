// What runs in workerd around the shell's Worker: it checks `Host`, adds the tenants' secrets, and
// counts the calls in flight. workerd runs a Worker and all its objects in one isolate, so they all
// see this module's state.

import { isAllowedHost } from "../../../adapters/node/serve/http/index.ts";
import shell, { type ShellVariables, ShellTenant as Tenant } from "../../../shell/public.ts";

/** As shell/workerd.capnp binds them. A variable that is not set is `null`. */
interface Bindings extends ShellVariables {
  /** A JSON object of the tenants' secrets. */
  readonly CAPGATE_SECRETS: string | null;
  /** Names in lower case, with commas between them. */
  readonly CAPGATE_ALLOWED_HOSTS: string | null;
}

/** A page can point a name of its own at this machine, but it cannot make an address its own. */
const ADDRESS = /^(?:\d+(?:\.\d+){3}|\[[\da-f:.]+\])(?::\d+)?$/i;

const POLL_MS = 20;

let isDraining = false;
let underWay = 0;

const machine: ShellVariables["CAPGATE_MACHINE"] = {
  unlessDraining(work) {
    // What is not begun is still due in the database, and the next process takes it up.
    if (isDraining) return new Promise(() => undefined);
    underWay++;
    return work().finally(() => underWay--);
  },
};

function refusal(status: number, code: string, message: string, headers = {}): Response {
  return Response.json({ error: { code, message } }, { status, headers });
}

export default {
  async fetch(request: Request, bindings: Bindings): Promise<Response> {
    const host = request.headers.get("host") ?? "";
    const allowed = bindings.CAPGATE_ALLOWED_HOSTS?.match(/[^,]+/g) ?? [];
    if (!ADDRESS.test(host) && !isAllowedHost(host, allowed)) {
      const message = "the Host header is not one of this shell's names; --allow-host adds one";
      return refusal(403, "forbidden_host", message);
    }
    if (isDraining) {
      const message = "the shell is stopping, and did nothing with this request";
      return refusal(503, "shutting_down", message, { "retry-after": "5" });
    }
    return await shell.fetch(request, bindings);
  },
};

export class ShellTenant extends Tenant {
  constructor(state: ConstructorParameters<typeof Tenant>[0], bindings: Bindings) {
    const secrets = JSON.parse(bindings.CAPGATE_SECRETS ?? "{}");
    super(state, { ...secrets, ...bindings, CAPGATE_MACHINE: machine });
  }
}

/** Served only on the socket in the data folder. */
export const control = {
  async fetch({ url }: Request): Promise<Response> {
    if (new URL(url).pathname === "/drain") {
      isDraining = true;
      // By polling, since workerd does not let one request settle another's promise safely.
      while (underWay > 0) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    return new Response(null, { status: 204 });
  },
};
