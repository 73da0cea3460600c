// What the apps use of this folder, beyond what is public.

export { argumentsOf } from "./http/arguments.ts";
export { readContent } from "./http/content.ts";
export { EVALUATE_PATH } from "./http/envelope.ts";
export { readsQuery } from "./http/misplaced.ts";
export { RouteTable } from "./http/routes.ts";
export { RequestError } from "./request-error.ts";
