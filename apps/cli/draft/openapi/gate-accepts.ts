// What a request may have. The gate's own code is asked, so that a draft cannot disagree with it.

import { DEFAULT_LIMITS } from "#core";
import {
  argumentsOf,
  EVALUATE_PATH,
  RequestError,
  RouteTable,
  readContent,
} from "../../../../host/gate/index.ts";

const TABLE = new RouteTable([{ method: "POST", path: "/", server_id: "", tool_name: "" }]);
const TARGET = TABLE.findTarget("POST", "/");
const BODY = new TextEncoder().encode("{}");

export function acceptsInQuery(name: string): boolean {
  return passes(() => argumentsOf(TARGET, [[name, ""]], undefined));
}

export function acceptsInBody(name: string): boolean {
  return passes(() => argumentsOf(TARGET, [], { type: "", body: "", json: { [name]: "" } }));
}

/** Whether a route takes a body of this media type. Without `opaque`, it takes only JSON. */
export function acceptsType(type: string, { opaque = false } = {}): boolean {
  const header = (name: string) => (name === "content-type" ? type : undefined);
  return passes(() => readContent(BODY, header, DEFAULT_LIMITS, opaque));
}

/** Whether the gate takes such a request before it looks at its routes. */
export function isGatesOwn(method: string, path: string): boolean {
  const bare = path.toLowerCase().replace(/\/$/, "");
  return (method === "POST" && bare === EVALUATE_PATH) || passes(() => TABLE.findTarget("", bare));
}

function passes(read: () => unknown): boolean {
  try {
    read();
    return true;
  } catch (error) {
    if (error instanceof RequestError) return false;
    throw error;
  }
}
