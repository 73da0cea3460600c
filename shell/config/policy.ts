import * as v from "valibot";
import { integer, list, optional, parse, record } from "../../host/gate/schema.ts";
import { type KernelOptions, readSettings } from "../../host/kernel/options.ts";
import { ContentReviewSettings } from "../guards/content-review.ts";
import { GuardSettings } from "../guards/defaults.ts";
import { type Endpoint, endpointFields } from "./endpoint.ts";
import { mapOf, name, risk, section } from "./schemas.ts";

/** Takes whatever needs approval and names no route of its own. */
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

function reviewRoute(tenant: string): v.GenericSchema<unknown, ReviewRoute> {
  return v.pipe(
    record({
      approvers: list(name),
      quorum: v.optional(integer(1, MOST_APPROVERS), 1),
      timeout_seconds: v.optional(integer(1, WEEK), 3600),
      webhook: optional(record(endpointFields(tenant))),
    }),
    v.check(
      ({ approvers }) => approvers.length <= MOST_APPROVERS,
      `more than ${MOST_APPROVERS} approvers`,
    ),
    v.check(
      ({ approvers }) => new Set(approvers).size === approvers.length,
      "an approver is named twice",
    ),
    v.check(
      ({ approvers, quorum }) => quorum <= approvers.length,
      "the quorum is more than the approvers",
    ),
  );
}

const atLeastOne = (fallback: number) => v.optional(integer(1), fallback);

const Limits = record({
  calls_per_second: atLeastOne(200),
  bytes_per_day: atLeastOne(2 ** 30),
  held_per_agent: atLeastOne(100),
  queued_per_agent: atLeastOne(1024),
  queued_per_actuator: atLeastOne(256),
});

export type Policy = ReturnType<typeof readPolicy>;

/** @throws {InputError} */
export function readPolicy(document: unknown, tenant: string) {
  // The options in camel case are a kernel's, and are read by a kernel's code.
  const option = optional(v.unknown());
  const schema = record({
    trustedIssuers: option,
    issuerKeySets: option,
    opaqueArguments: option,
    trustRoots: option,
    cryptoFloor: option,
    peer: option,
    approval_required_at: v.optional(risk, "high"),
    review_routes: mapOf(name, reviewRoute(tenant)),
    guards: section(GuardSettings),
    content_review: optional(ContentReviewSettings),
    limits: section(Limits),
  });
  const { approval_required_at, review_routes, guards, content_review, limits, ...kernel } = parse(
    schema,
    document,
  );
  return {
    kernel: readSettings(kernel as KernelOptions),
    approval_required_at,
    review_routes,
    guards,
    content_review,
    limits,
  };
}
