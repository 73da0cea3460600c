import { messageOf } from "#core";
import { inTime } from "../deadline.ts";
import type { ShellGuardContext } from "../guards/guard.ts";
import type { Tenant } from "../tenant.ts";
import { GrantFailed } from "./denied.ts";

/** For a resource that the shell does not keep: a slot, a lock, a quota somewhere else. */
export interface AdmissionHook {
  /** Runs after the guards and before the budget. Anything but `true` fails the grant. */
  reserve(context: ShellGuardContext): boolean | Promise<boolean>;
  /** The call will not run, or is going to be held. `reserve` is asked again once it is approved. */
  release(action: { readonly tenant: string; readonly action_id: string }): void | Promise<void>;
}

/** Whether there is now a reservation. */
export async function reserve({ options }: Tenant, context: ShellGuardContext): Promise<boolean> {
  if (options.admissionHook === undefined) return false;
  let detail = "the hook refused the request";
  try {
    if ((await inTime(options.admissionHook.reserve(context))) === true) return true;
  } catch (error) {
    detail = messageOf(error);
  }
  throw new GrantFailed("admission_hook", "runtime admission failed: ", detail);
}

/** Whether the reservation is gone. */
export async function release({ options, name }: Tenant, action_id: string): Promise<boolean> {
  try {
    await inTime(options.admissionHook?.release({ tenant: name, action_id }));
    return true;
  } catch {
    return false;
  }
}

/** Rolls back a commit that would hold a call, so that its reservation can be released first. */
export class ReleaseFirst extends Error {
  /** Why the call needs approval. */
  readonly triggers: string[];

  constructor(triggers: string[]) {
    super();
    this.triggers = triggers;
  }
}
