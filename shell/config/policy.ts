import { anyJson, errorAt, list, optional, record, type Shape, withDefault } from "#core";
import { type KernelOptions, readSettings } from "../../host/kernel/options.ts";
import { ContentReviewSettings } from "../guards/content-review.ts";
import { GuardSettings } from "../guards/defaults.ts";
import { type Endpoint, endpointFields } from "./endpoint.ts";
import { between, mapOf, name, risk, section } from "./shapes.ts";

/** Takes whatever is held and names no route of its own. */
export const DEFAULT_ROUTE = "default";

const MOST_APPROVERS = 32;
const WEEK = 604_800;

export interface ReviewRoute {
  /** Names of approver keys. */
  readonly approvers: readonly string[];
  readonly quorum: number;
  readonly timeout_seconds: number;
  readonly webhook?: Endpoint | undefined;
}

function reviewRoute(tenant: string): Shape<ReviewRoute> {
  const fields = record({
    approvers: list(name),
    quorum: withDefault(between(1, MOST_APPROVERS), 1),
    timeout_seconds: withDefault(between(1, WEEK), 3600),
    webhook: optional(record(endpointFields(tenant))),
  });
  return (value, place) => {
    const route = fields(value, place);
    const count = route.approvers.length;
    if (count > MOST_APPROVERS) throw errorAt(place, `more than ${MOST_APPROVERS} approvers`);
    if (new Set(route.approvers).size < count) throw errorAt(place, "an approver is named twice");
    if (route.quorum > count) throw errorAt(place, "the quorum is more than the approvers");
    return route;
  };
}

export type Policy = ReturnType<typeof readPolicy>;

/** @throws {InputError} */
export function readPolicy(document: unknown, tenant: string) {
  // The options in camel case are a kernel's, and are read by a kernel's code.
  const option = optional(anyJson);
  const { approval_required_at, review_routes, guards, content_review, ...kernel } = record({
    trustedIssuers: option,
    opaqueArguments: option,
    trustRoots: option,
    cryptoFloor: option,
    peer: option,
    approval_required_at: withDefault(risk, "high"),
    review_routes: mapOf(name, reviewRoute(tenant)),
    guards: section(GuardSettings),
    content_review: optional(ContentReviewSettings),
  })(document);
  return {
    kernel: readSettings(kernel as KernelOptions),
    approval_required_at,
    review_routes,
    guards,
    content_review,
  };
}
