import type { Env } from "hono";
import { HonoBase } from "hono/hono-base";
import { RegExpRouter } from "hono/router/reg-exp-router";

/** A Hono app in which each route has one spelling. The smaller routers allow a trailing slash. */
export function createRouter<E extends Env>(): HonoBase<E> {
  return new HonoBase<E>({ router: new RegExpRouter(), getPath: pathAsWritten });
}

/** Hono decodes parameters, so each `%` is escaped to come through as itself. */
function pathAsWritten({ url }: Request): string {
  return new URL(url).pathname.replaceAll("%", "%25");
}
