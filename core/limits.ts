/** Bounds on work. Input past one is refused with `limit_exceeded` before the work is done. */
export interface Limits {
  /** UTF-8 bytes of a token's JSON. Default 256 KiB. */
  readonly tokenBytes: number;
  /** Links in a delegation chain. Default 16. */
  readonly links: number;
  /** UTF-8 bytes of a call's arguments as compact JSON, and of a request body. Default 8 MiB. */
  readonly argumentBytes: number;
  /** Levels of arrays and objects. Default 127, which is also the most that Chio reads. */
  readonly nesting: number;
}

export const DEFAULT_LIMITS: Limits = /* @__PURE__ */ Object.freeze({
  tokenBytes: 262_144,
  links: 16,
  argumentBytes: 8_388_608,
  nesting: 127,
});
