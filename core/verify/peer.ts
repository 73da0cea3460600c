// The features that two Chio peers have agreed on.

import type { Fault } from "../fault.ts";
import { boolean, dictionary, record, type Shape, text, withDefault } from "../json/shape.ts";
import { compareUtf8 } from "../text.ts";

const PROFILE_SCHEMA = "chio.capabilities.v1";

export interface PeerProfile {
  /** Default `chio.capabilities.v1`. */
  readonly schema?: string;
  readonly features?: Readonly<Record<string, boolean>>;
}

export const PeerProfile: Shape<PeerProfile> = record({
  schema: withDefault(text, PROFILE_SCHEMA),
  features: withDefault<PeerProfile["features"]>(dictionary(boolean), undefined),
});

export const V1_DEFAULT_PROFILE: PeerProfile = /* @__PURE__ */ PeerProfile({});

export const T1_DEFAULT_PROFILE: PeerProfile = /* @__PURE__ */ PeerProfile({
  features: {
    accepts_anchor_batch_v1: true,
    delegation_chain_binding: true,
    threshold_governed_approvals: true,
    governed_active_response_plan: true,
  },
});

export function profileFault({ schema = PROFILE_SCHEMA, features }: PeerProfile): Fault {
  if (schema !== PROFILE_SCHEMA) return `unsupported capability negotiation schema: ${schema}`;
  if (features === undefined) return undefined;
  const [name] = Object.keys(features)
    .filter((feature) => !/^[a-z0-9_.-]{1,96}$/.test(feature))
    .sort(compareUtf8);
  return name === undefined ? undefined : `malformed capability negotiation feature: ${name}`;
}

/**
 * On where both say so, off where either says so, and otherwise unset.
 *
 * @throws {TypeError} when either profile is invalid.
 */
export function negotiateProfiles(left: PeerProfile, right: PeerProfile): PeerProfile {
  const fault = profileFault(left) ?? profileFault(right);
  if (fault !== undefined) throw new TypeError(fault);
  const agreed = [left, right]
    .flatMap((profile) => Object.entries(profile.features ?? {}))
    .filter(
      ([name, isOn]) =>
        !isOn || (left.features?.[name] === true && right.features?.[name] === true),
    );
  return PeerProfile(agreed.length === 0 ? {} : { features: Object.fromEntries(agreed) });
}
