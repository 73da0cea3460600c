// The built shell, with a clock that tests can move, guards of a user's own, and a way into a
// tenant's database. The guards and the hook do what a call's parameters tell them to.

import { createShell, GuardPipeline } from "capgate/shell";

let offset = 0;
const hookLog = [];
const brokenReleases = new Set();

/** Asks the test's server, which may take its time. */
const ask = async (url) => (url ? (await fetch(url)).json() : { verdict: "allow" });

const scripted = (name) => ({
  name,
  evaluate({ request }) {
    const script = request.arguments?.[name];
    if (script === "throw") throw new Error("out of order");
    if (script === "change") request.arguments.changed = true;
    if (script?.ask || script?.askAgain) return ask(script.ask);
    return typeof script === "object" ? script : { verdict: "allow" };
  },
  revalidate: ({ request }) => ask(request.arguments?.[name]?.askAgain),
});

const shell = createShell({
  clock: () => Date.now() / 1000 + offset,
  guards: [new GuardPipeline([scripted("first"), new GuardPipeline([scripted("second")])])],
  admissionHook: {
    reserve({ request, action_id }) {
      const script = request.arguments?.hook;
      if (script) hookLog.push([action_id, "reserve"]);
      if (script === "stuck") brokenReleases.add(action_id);
      return script !== "refuse";
    },
    release({ action_id }) {
      if (brokenReleases.has(action_id)) throw new Error("stuck");
      if (hookLog.some(([id]) => id === action_id)) hookLog.push([action_id, "release"]);
    },
  },
});

export class ShellTenant extends shell.ShellTenant {
  constructor(state, variables) {
    super(state, variables);
    this.state = state;
  }

  async fetch(request) {
    if (!request.url.includes("/test/")) return super.fetch(request);
    const { sql, advance, restart } = await request.json();
    if (restart) {
      await this.state.storage.sync();
      this.state.abort();
    }
    if (sql) return Response.json(this.state.storage.sql.exec(sql).toArray());
    if (advance !== undefined) {
      offset += advance;
      await this.alarm();
    }
    return Response.json({ now: Math.floor(Date.now() / 1000 + offset), hookLog });
  }
}

export default {
  fetch(request, variables) {
    const tenant = /\/test\/(.+)/.exec(request.url)?.[1];
    if (tenant === undefined) return shell.worker.fetch(request, variables);
    return variables.TENANTS.getByName(tenant)
      .fetch(request)
      .catch((error) => new Response(JSON.stringify(error.message)));
  },
};
