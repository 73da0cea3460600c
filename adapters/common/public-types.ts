export type { CryptoFloor, Denial, DenyCode, OpaqueArguments, PeerProfile } from "capgate/core";
export type { Call } from "./call.ts";
export type { Capability, Kernel } from "./kernel.ts";
export type { KernelLimits, KernelOptions, ParentBudget } from "./options.ts";
export type { PublicKeys } from "./public-keys.ts";
export type { TokenInput } from "./token-text.ts";
export type {
  DenyVerdict,
  GrantLimit,
  PendingVerdict,
  Unenforced,
  WireVerdict,
} from "./wire-verdict.ts";
