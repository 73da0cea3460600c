import { list, record, unsigned, withDefault } from "#core";
import { matching } from "../../kernel/shapes.ts";

export interface CorsOptions {
  /** Such as `https://app.example.com`, or `*` for any. */
  readonly origins: readonly string[];
  /** Seconds for which a browser may keep a preflight. Default 600. */
  readonly maxAge?: number;
}

export const Cors = record({
  origins: list(matching(/^(\*|[a-z-]+:\/\/[^/*A-Z]+)$/, "an origin such as https://example.com")),
  maxAge: withDefault(unsigned(86_400), 600),
});

export function allowsOrigin(cors: CorsOptions | undefined, origin: string): boolean {
  return cors?.origins.some((allowed) => allowed === origin || allowed === "*") === true;
}

/** Cookies are never allowed: a token is the only credential. */
export async function withCors(
  cors: Required<CorsOptions>,
  request: Request,
  respond: () => Promise<Response>,
): Promise<Response> {
  const origin = request.headers.get("origin");
  const isAllowed = origin !== null && allowsOrigin(cors, origin);
  const method = request.headers.get("access-control-request-method");
  const isPreflight = isAllowed && request.method === "OPTIONS" && method !== null;
  const response = isPreflight ? new Response(null, { status: 204 }) : await respond();

  const { headers } = response;
  headers.append("vary", "Origin");
  if (!isAllowed) return response;
  headers.set("access-control-allow-origin", origin);
  headers.set("access-control-expose-headers", "*");
  if (!isPreflight) return response;
  headers.set("access-control-allow-methods", method);
  headers.set(
    "access-control-allow-headers",
    request.headers.get("access-control-request-headers") ?? "",
  );
  headers.set("access-control-max-age", String(cors.maxAge));
  return response;
}
