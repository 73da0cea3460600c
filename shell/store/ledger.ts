// Budgets, cumulative accounts and sibling shares. Every method belongs inside a transaction.

import { type Database, IntegrityError } from "./database.ts";

/** What one action has taken and not yet spent or given back. It is stored with the action. */
export interface Hold {
  readonly budget?: BudgetHold | undefined;
  readonly account?: { readonly id: string; readonly units: number } | undefined;
  readonly lease?: Lease | undefined;
  /** If holders delegated the token, the members above are its root's, and these are the rest's. */
  readonly descendants?: readonly Hold[] | undefined;
}

export interface BudgetHold {
  readonly capability_id: string;
  /** A JSON object that tells our tokens with this id apart. Unset for a token of Chio's. */
  readonly owner?: string | undefined;
  readonly grant_index: number;
  readonly units: number;
  /** Unset when the grant counts calls and not money. */
  readonly currency?: string | undefined;
}

export interface Lease {
  readonly parent_id: string;
  readonly child_id: string;
  readonly share: number;
}

/** In minor units. */
export interface Cost {
  readonly units: number;
  readonly currency: string;
}

export class Ledger {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Adds to a grant's budget, and gives its totals, held and spent together. */
  charge(
    { capability_id, owner = "{}", grant_index }: BudgetHold,
    invocations: number,
    cost: number,
  ): { invocations: number; cost: number } {
    return this.#add(
      `INSERT INTO budgets VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
       SET invocations = invocations + excluded.invocations, cost = cost + excluded.cost
       RETURNING invocations, cost`,
      [capability_id, owner, grant_index, invocations, cost],
    );
  }

  /** Adds to a cumulative account, and gives its totals. */
  post(id: string, reserved: number, captured: number): { reserved: number; captured: number } {
    return this.#add(
      `INSERT INTO accounts VALUES (?, ?, ?) ON CONFLICT DO UPDATE
       SET reserved = reserved + excluded.reserved, captured = captured + excluded.captured
       RETURNING reserved, captured`,
      [id, reserved, captured],
    );
  }

  /** The child's own share, if it has a lease, and the sum of its siblings'. */
  shares({ parent_id, child_id }: Lease): { own: number | null; siblings: number } {
    return this.#database.one(
      `SELECT max(share) FILTER (WHERE child_id = ?1) AS own,
              total(share) FILTER (WHERE child_id <> ?1) AS siblings
       FROM leases WHERE parent_id = ?2`,
      child_id,
      parent_id,
    ) as ReturnType<Ledger["shares"]>;
  }

  /** Adds to a child's leases. With the last one gone, its share is free. */
  lease({ parent_id, child_id, share }: Lease, count: 1 | -1): void {
    const { holders } = this.#add<{ holders: number }>(
      `INSERT INTO leases VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
       SET holders = holders + excluded.holders RETURNING holders`,
      [parent_id, child_id, share, count],
    );
    const remove = "DELETE FROM leases WHERE parent_id = ? AND child_id = ?";
    if (holders === 0) this.#database.run(remove, parent_id, child_id);
  }

  /** For a call that never ran. */
  release({ budget, account, lease, descendants = [] }: Hold): void {
    if (budget) this.charge(budget, -1, -budget.units);
    if (account) this.post(account.id, -account.units, 0);
    if (lease) this.lease(lease, -1);
    for (const each of descendants) this.release(each);
  }

  /** For a call about to be sent. The count and the share are spent; only its cost is still open. */
  capture({ budget, account, descendants }: Hold): Hold {
    if (account) this.post(account.id, -account.units, account.units);
    return { budget, descendants: descendants?.map((each) => this.capture(each)) };
  }

  /** Gives back what the call did not cost, and says what the topmost token with a cap is charged. */
  settle({ budget, descendants = [] }: Hold, reported: Cost | undefined): Cost | undefined {
    const below = descendants.map((each) => this.settle(each, reported));
    if (budget?.currency === undefined) return below.find(Boolean);
    const { currency } = budget;
    const units = Math.min(
      budget.units,
      reported?.currency === currency ? reported.units : Infinity,
    );
    this.charge(budget, 0, units - budget.units);
    return { units, currency };
  }

  budgetsOf(capabilityId: string): unknown[] {
    const query =
      "SELECT owner, grant_index, invocations, cost FROM budgets WHERE capability_id = ?";
    return this.#database
      .all<{ owner: string }>(query, capabilityId)
      .map(({ owner, ...totals }) => ({ ...JSON.parse(owner), ...totals }));
  }

  #add<Totals extends Record<string, number>>(query: string, row: (string | number)[]): Totals {
    const totals = this.#database.one<Totals>(query, ...row) as Totals;
    const negative = Object.keys(totals).find((name) => (totals[name] as number) < 0);
    if (negative !== undefined) throw new IntegrityError(`${negative} would fall below zero`);
    return totals;
  }
}
