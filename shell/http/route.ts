import type { Json } from "#core";
import type { Key, KeyOf } from "../store/keys.ts";
import type { Tenant } from "../tenant.ts";

export interface Exchange<Role extends Key["role"]> {
  readonly tenant: Tenant;
  readonly key: KeyOf<Role>;
  /** What stood in the place of `:id`. */
  readonly id: string;
  readonly query: URLSearchParams;
  /** `{}` when there is none. */
  body(): Json;
}

export interface Route {
  readonly method: string;
  readonly path: RegExp;
  readonly roles: readonly Key["role"][];
  handle(exchange: Exchange<Key["role"]>): Response | Promise<Response>;
}

/** @param line Such as `GET /v1/actions/:id`. */
export function route<Role extends Key["role"]>(
  line: string,
  roles: readonly Role[],
  handle: (exchange: Exchange<Role>) => Response | Promise<Response>,
): Route {
  const [method = "", path = ""] = line.split(" ");
  const pattern = new RegExp(`^${path.replace(":id", "([^/]+)")}$`);
  return { method, path: pattern, roles, handle: handle as unknown as Route["handle"] };
}
