import { messageOf } from "#core";
import { inTime } from "../concurrency/in-time.ts";
import type { ShellGuardContext } from "../guards/guard.ts";
import { GrantFailed } from "./checks.ts";
import type { ApprovalTrigger } from "./constraints.ts";

/** For a resource that the shell does not keep: a slot, a lock, a quota somewhere else. */
export interface AdmissionHook {
  /** Runs after the guards and before the budget. Anything but `true` fails the grant. */
  reserve(context: ShellGuardContext): boolean | Promise<boolean>;
  /** The call will not run, or must wait for approval. `reserve` is asked again once it has that. */
  release(action: { readonly tenant: string; readonly action_id: string }): void | Promise<void>;
}

/** One tenant's use of the deployment's hook, if there is one. */
export class Reservations {
  readonly #tenant: string;
  readonly #hook: AdmissionHook | undefined;

  constructor(tenant: string, hook: AdmissionHook | undefined) {
    this.#tenant = tenant;
    this.#hook = hook;
  }

  /** Whether a reservation was made. @throws {GrantFailed} */
  async reserve(context: ShellGuardContext): Promise<boolean> {
    if (this.#hook === undefined) return false;
    let detail = "the hook refused the request";
    try {
      if ((await inTime(this.#hook.reserve(context))) === true) return true;
    } catch (error) {
      detail = messageOf(error);
    }
    throw new GrantFailed("admission_hook", "runtime admission failed: ", { quotation: detail });
  }

  /** Whether the reservation is gone. */
  async release(action_id: string): Promise<boolean> {
    try {
      await inTime(this.#hook?.release({ tenant: this.#tenant, action_id }));
      return true;
    } catch {
      return false;
    }
  }
}

/** Rolls back a commit that would ask for approval, so that its reservation is released first. */
export class ReleaseFirst extends Error {
  readonly triggers: ApprovalTrigger[];

  constructor(triggers: ApprovalTrigger[]) {
    super();
    this.triggers = triggers;
  }
}
