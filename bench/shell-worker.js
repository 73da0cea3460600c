// The built shell, and beside it the yardstick: a Durable Object that does one insert.

import shell, { ShellTenant as Tenant } from "../dist/shell.js";

export class ShellTenant extends Tenant {
  constructor(state, variables) {
    super(state, variables);
    this.sql = state.storage.sql;
  }

  async fetch(request) {
    if (!request.url.includes("/bench/")) return super.fetch(request);
    const body = await request.text();
    if (request.url.endsWith("/sql")) return Response.json(this.sql.exec(body).toArray());
    this.sql.exec("INSERT INTO rows VALUES (?)", body);
    return Response.json({ status: "executed" });
  }
}

export default {
  fetch(request, variables) {
    const name = /\/bench\/(\w+)/.exec(request.url)?.[1];
    return name
      ? variables.TENANTS.getByName(name).fetch(request)
      : shell.fetch(request, variables);
  },
};
