import type { Pairs } from "./query.ts";
import type { HttpRequest } from "./request.ts";

export interface CorsOptions {
  /** Such as `https://app.example.com`, or `*` for any. */
  readonly origins: readonly string[];
  /** Seconds for which a browser may keep a preflight. Default 600. */
  readonly maxAge?: number;
}

export function allowsOrigin(cors: CorsOptions | undefined, origin: string): boolean {
  return cors?.origins.some((allowed) => allowed === origin || allowed === "*") === true;
}

export interface CorsDecision {
  /** A preflight is answered 204, and goes no further. */
  readonly isPreflight: boolean;
  /** For the answer, which also varies by `Origin`. */
  readonly headers: Pairs;
}

/** Cookies are never allowed: a token is the only credential. */
export function decideCors(
  cors: Required<CorsOptions>,
  { method, header }: HttpRequest<unknown>,
): CorsDecision {
  const origin = header("origin") ?? undefined;
  if (origin === undefined || !allowsOrigin(cors, origin))
    return { isPreflight: false, headers: [] };
  const headers: Pairs = [
    ["access-control-allow-origin", origin],
    ["access-control-expose-headers", "*"],
  ];
  const wanted = header("access-control-request-method") ?? undefined;
  if (method !== "OPTIONS" || wanted === undefined) return { isPreflight: false, headers };
  return {
    isPreflight: true,
    headers: [
      ...headers,
      ["access-control-allow-methods", wanted],
      ["access-control-allow-headers", header("access-control-request-headers") ?? ""],
      ["access-control-max-age", String(cors.maxAge)],
    ],
  };
}
