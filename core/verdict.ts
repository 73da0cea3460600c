/**
 * What may be said of a call. The core says only `allow` or `deny`, and its `allow` means no more
 * than that the token covers the call. `pending_approval` is for adapters and authorities.
 */
export const Verdict = /* @__PURE__ */ Object.freeze({
  Allow: "allow",
  Deny: "deny",
  PendingApproval: "pending_approval",
} as const);

export type Verdict = (typeof Verdict)[keyof typeof Verdict];
