import { prefixErrors } from "#core";
import type { PolicyFile } from "../../host/issuing/policy/index.ts";
import {
  type Capability,
  createKernel,
  generateKey,
  issue,
  type Kernel,
  type KernelOptions,
  type Policy,
} from "../../host/public.ts";
import { nameOf, readText } from "./input.ts";

/** On demand, so that no other command waits for the YAML library. */
export function loadPolicyLibrary() {
  return import("../../host/issuing/policy/index.ts");
}

export async function loadPolicy(file: string): Promise<PolicyFile> {
  const { readPolicyFile } = await loadPolicyLibrary();
  const text = await readText(file);
  return prefixErrors(nameOf(file), () => readPolicyFile(text));
}

export interface Trial {
  readonly kernel: Kernel;
  readonly token: string;
  readonly capability: Capability;
}

/** Signs the policy with a key that is thrown away, so that its calls go the way of any token's. */
export async function trialOf(
  policy: Policy,
  options: Omit<KernelOptions, "trustedIssuers"> = {},
): Promise<Trial> {
  const { privateKey: key, publicKey } = await generateKey();
  // Time stands still, so that a short ttl cannot end in the middle of a long file of calls.
  const now = Math.floor(options.clock?.() ?? Date.now() / 1000);
  const clock = () => now;
  const token = await issue({ key, subject: publicKey, policy, clock, id: "policy" });
  const kernel = createKernel({ ...options, clock, trustedIssuers: [publicKey] });
  const loaded = await kernel.load(token);
  // A policy has no subject and no parent for a logged call's to differ from.
  const check: Capability["check"] = (call) =>
    loaded.check({ ...call, agent_id: undefined, parent: undefined, root: undefined });
  return { kernel, token, capability: { ...loaded, check } };
}
