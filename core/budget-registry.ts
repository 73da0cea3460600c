import { WHOLE_SHARE } from "./token/format.ts";

export interface ShareFault {
  readonly kind:
    | "unknown_parent"
    | "share_exceeds_cap"
    | "duplicate_child"
    | "oversubscribed_siblings"
    | "release_share_mismatch";
  readonly message: string;
}

/** What evaluation asks of a registry. `undefined` admits the child. */
export interface BudgetAdmission {
  verifyChildAdmission(parentId: string, childId: string, share: number): ShareFault | undefined;
}

interface Parent {
  readonly share: number;
  readonly children: Map<string, { readonly share: number; holders: number }>;
  childrenShare: number;
}

/**
 * Keeps the shares of a parent's delegated children, in basis points, within the parent's own.
 * A method that refuses returns why and changes nothing.
 */
export class BudgetRegistry implements BudgetAdmission {
  readonly #parents = new Map<string, Parent>();

  hasParent(parentId: string): boolean {
    return this.#parents.has(parentId);
  }

  /** Registering the same share again does nothing. */
  registerParent(parentId: string, share: number): ShareFault | undefined {
    const known = this.#parents.get(parentId);
    const fault = capFault(parentId, share) ?? duplicateFault(parentId, share, known?.share);
    if (fault === undefined && known === undefined) {
      this.#parents.set(parentId, { share, children: new Map(), childrenShare: 0 });
    }
    return fault;
  }

  /** Whether the child would be admitted. Nothing is recorded. */
  previewAdmission(parentId: string, childId: string, share: number): ShareFault | undefined {
    const parent = this.#parents.get(parentId);
    if (parent === undefined) {
      return { kind: "unknown_parent", message: `parent capability ${parentId} is not registered` };
    }
    const known = parent.children.get(childId);
    const fault = capFault(childId, share) ?? duplicateFault(childId, share, known?.share);
    if (fault !== undefined || known !== undefined || parent.childrenShare + share <= parent.share)
      return fault;
    return {
      kind: "oversubscribed_siblings",
      message: `child ${childId} share ${share} bps + sibling sum ${parent.childrenShare} bps > parent share ${parent.share} bps`,
    };
  }

  /** Admits the child and takes a lease on its share, which `releaseChild` gives back. */
  tryAdmitChild(parentId: string, childId: string, share: number): ShareFault | undefined {
    return this.#admit(parentId, childId, share, 1);
  }

  /** Admits the child without a lease. Its share counts all the same. */
  verifyChildAdmission(parentId: string, childId: string, share: number): ShareFault | undefined {
    return this.#admit(parentId, childId, share, 0);
  }

  /** Gives back one lease. With the last, or with none, the child's share is freed. */
  releaseChild(parentId: string, childId: string, share: number): ShareFault | undefined {
    const parent = this.#parents.get(parentId);
    const child = parent?.children.get(childId);
    if (parent === undefined || child === undefined) return undefined;
    if (child.share !== share) {
      return {
        kind: "release_share_mismatch",
        message: `child capability ${childId} release share ${share} bps does not match admitted share ${child.share} bps`,
      };
    }
    child.holders--;
    if (child.holders <= 0) {
      parent.children.delete(childId);
      parent.childrenShare -= share;
    }
    return undefined;
  }

  /** Forgets a parent and its children. */
  evictParent(parentId: string): void {
    this.#parents.delete(parentId);
  }

  #admit(parentId: string, childId: string, share: number, leases: number): ShareFault | undefined {
    const fault = this.previewAdmission(parentId, childId, share);
    if (fault !== undefined) return fault;
    const parent = this.#parents.get(parentId) as Parent;
    const child = parent.children.get(childId);
    if (child === undefined) {
      parent.children.set(childId, { share, holders: leases });
      parent.childrenShare += share;
    } else {
      child.holders += leases;
    }
    return undefined;
  }
}

function capFault(id: string, share: number): ShareFault | undefined {
  // A negative share would make room for siblings, and NaN would pass every comparison.
  return Number.isInteger(share) && share >= 0 && share <= WHOLE_SHARE
    ? undefined
    : {
        kind: "share_exceeds_cap",
        message: `child ${id} share ${share} bps exceeds the 10000 bps per-token cap`,
      };
}

function duplicateFault(
  id: string,
  share: number,
  known: number | undefined,
): ShareFault | undefined {
  return known === undefined || known === share
    ? undefined
    : {
        kind: "duplicate_child",
        message: `child capability ${id} already admitted under this parent with a different share`,
      };
}
