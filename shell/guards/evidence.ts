/** What a guard found. It goes into the receipt. */
export interface Evidence {
  readonly guard_name: string;
  readonly verdict: boolean;
  readonly details?: string | undefined;
}
