import type { Risk } from "../../host/shell-client/action.ts";
import type { Kind } from "../guards/kinds.ts";

/** A catalog's entry. Users' guards see it, so it is spelt out, and their types need no Valibot. */
export interface Operation {
  readonly risk: Risk;
  readonly review_route?: string | undefined;
  /** What the guards take it for, in place of what its name suggests. */
  readonly kind?: Kind | undefined;
  /** `false` says that the operation moves no money. */
  readonly amount?: AmountField | false | undefined;
  readonly seller_field?: string | undefined;
  /** The argument that `regex_match` reads. */
  readonly regex_field?: string | undefined;
}

interface AmountField {
  readonly field: string;
  readonly currency?: string | undefined;
  readonly currency_field?: string | undefined;
}
