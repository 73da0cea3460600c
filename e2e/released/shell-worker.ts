// A shell whose clock stands still, with a way into each Durable Object's database. This file is
// bundled with a release as well as with the project, so it uses only what the release has.

import { createShell } from "capgate/shell";

let now;
const shell = createShell({ clock: () => now });

export class ShellTenant extends shell.ShellTenant {
  constructor(state, variables) {
    super(state, variables);
    this.sql = state.storage.sql;
  }

  async fetch(request) {
    if (!request.url.includes("/test/")) return super.fetch(request);
    const { statements, time } = await request.json();
    if (statements)
      return Response.json(statements.map((each) => this.sql.exec(each).toArray()).at(-1));
    now = time;
    await this.alarm();
    return Response.json(null);
  }
}

export default {
  fetch(request, variables) {
    const name = /\/test\/(.+)/.exec(request.url)?.[1];
    if (name === undefined) return shell.worker.fetch(request, variables);
    return variables.TENANTS.getByName(name).fetch(request);
  },
};
