// Budgets, cumulative accounts and sibling shares. Every method belongs inside a transaction.

import { type Database, IntegrityError } from "./database.ts";

/** What one action has taken and not yet spent or given back. It is stored with the action. */
export interface Hold {
  readonly budget?: BudgetHold | undefined;
  readonly account?: { readonly id: string; readonly units: number } | undefined;
  readonly lease?: Lease | undefined;
}

export interface BudgetHold {
  readonly capability_id: string;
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
    { capability_id, grant_index }: BudgetHold,
    invocations: number,
    cost: number,
  ): { invocations: number; cost: number } {
    return this.#add(
      `INSERT INTO budgets VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
       SET invocations = invocations + excluded.invocations, cost = cost + excluded.cost
       RETURNING invocations, cost`,
      [capability_id, grant_index, invocations, cost],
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
  release({ budget, account, lease }: Hold): void {
    if (budget) this.charge(budget, -1, -budget.units);
    if (account) this.post(account.id, -account.units, 0);
    if (lease) this.lease(lease, -1);
  }

  /** For a call about to be sent. The count and the share are spent; only its cost is still open. */
  capture({ budget, account }: Hold): Hold {
    if (account) this.post(account.id, -account.units, account.units);
    return { budget };
  }

  /** Gives back what the call did not cost, and says what it is charged. */
  settle({ budget }: Hold, reported: Cost | undefined): Cost | undefined {
    if (budget?.currency === undefined) return undefined;
    const { currency } = budget;
    const units = Math.min(
      budget.units,
      reported?.currency === currency ? reported.units : Infinity,
    );
    this.charge(budget, 0, units - budget.units);
    return { units, currency };
  }

  budgetsOf(capabilityId: string): unknown[] {
    const query = "SELECT grant_index, invocations, cost FROM budgets WHERE capability_id = ?";
    return this.#database.all(query, capabilityId);
  }

  #add<Totals extends Record<string, number>>(query: string, row: (string | number)[]): Totals {
    const totals = this.#database.one<Totals>(query, ...row) as Totals;
    const negative = Object.keys(totals).find((name) => (totals[name] as number) < 0);
    if (negative !== undefined) throw new IntegrityError(`${negative} would fall below zero`);
    return totals;
  }
}
