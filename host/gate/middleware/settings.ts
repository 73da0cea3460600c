// The options of the middleware for Express, Fastify and Hono: the gate's, less `upstream`.

import * as v from "valibot";
import { InputError } from "#core";
import { type KernelOptions, type OrKeySets, readingOptions } from "../../kernel/options.ts";
import type { Log } from "../decision-log.ts";
import { defaultMemoryBytes } from "../http/json-body.ts";
import { type Target, TOOL_PATH } from "../http/routes.ts";
import type { RouterOptions } from "../options.ts";
import { asRequestError, RequestError } from "../request-error.ts";
import type { Router } from "../router.ts";
import { createRouter, ROUTER_OPTIONS } from "../router-settings.ts";
import { integer, list, matching, optional } from "../schema.ts";
import { logOption, splitOptions } from "../settings.ts";
import { type IsPublic, PUBLIC_ENTRY, readPublicPaths } from "./public-paths.ts";

interface OwnOptions<Context> extends RouterOptions<Context> {
  /** What needs no token: a path such as `/health`, `POST /login`, or all under `/assets/*`. */
  readonly public?: readonly string[];
  /** The memory that request bodies must fit in together while they are checked. Default 128 MiB. */
  readonly memoryBytes?: number;
}

/** With an exchange, `trustedIssuers` may be left out. */
export type MiddlewareOptions<Context> =
  | OrKeySets<OwnOptions<Context>>
  | (Partial<OwnOptions<Context>> & Required<Pick<OwnOptions<Context>, "exchange">>);

export type Middleware<Context> = Router<Context> & {
  readonly isPublic: IsPublic;
  readonly memoryBytes: number;
};

const OPTIONS = {
  ...ROUTER_OPTIONS,
  public: v.nullish(
    list(matching(PUBLIC_ENTRY, "a path such as /health, POST /login or /assets/*")),
    [],
  ),
  memoryBytes: optional(integer(0)),
};

/** @throws {TypeError} on a bad option. */
export function readMiddlewareOptions<Context>(
  options: MiddlewareOptions<Context>,
  defaultLog: Log,
): Middleware<Context> {
  return readingOptions("capgate", () => {
    const [own, kernelOptions] = splitOptions({ ...OPTIONS, log: logOption(defaultLog) }, options);
    if (!own.authorize && !own.mediator)
      throw new InputError("give authorize or mediator, since a token alone runs nothing");
    const router = createRouter<Context>(own, kernelOptions as KernelOptions);
    const checked = [...own.routes, { path: TOOL_PATH }, ...(own.mcp ? [own.mcp] : [])];
    return {
      ...router,
      omitsEvaluate: true,
      findTarget: (method, path) => withOwnWords(router, method, path),
      isPublic: readPublicPaths(own.public, checked),
      memoryBytes: own.memoryBytes ?? defaultMemoryBytes(router.limits.argumentBytes),
    };
  });
}

/** The application may well have the route, so the answer has to say whose list lacks it. */
function withOwnWords<Context>(router: Router<Context>, method: string, path: string): Target {
  try {
    return router.findTarget(method, path);
  } catch (error) {
    const why =
      "capgate's routes and public list no such method and path; both take whole paths, with any mount's prefix";
    throw asRequestError(error).status === 404 ? new RequestError(404, "not_found", why) : error;
  }
}
