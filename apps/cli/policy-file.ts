import { homedir } from "node:os";
import { Option } from "commander";
import { CAPGATE_SCHEMA, isPlainObject, prefixErrors } from "#core";
import { platform } from "#platform";
import { RolePolicy } from "../../host/authority/oidc/index.ts";
import { signerOf } from "../../host/crypto/index.ts";
import {
  type CompiledPolicy,
  DEFAULT_TTL,
  signToken,
  withGrantsJoined,
} from "../../host/issuing/index.ts";
import type { PolicyFile } from "../../host/issuing/policy/index.ts";
import {
  type Capability,
  createKernel,
  generateKey,
  type Kernel,
  type KernelOptions,
} from "../../host/public.ts";
import { Misuse } from "./exit.ts";
import { nameOf, readJsonFlag, readText } from "./input.ts";

export const CLAIMS_OPTION = new Option(
  "--claims <json|@file>",
  "A JWT's claims, with which a role's policy is filled in",
);

/** For a command that a client starts, perhaps with no shell. */
export function withHome(path: string): string {
  return /^~[/\\]/.test(path) ? homedir() + path.slice(1) : path;
}

/** On demand, so that no other command waits for the YAML library. */
export function loadPolicyLibrary() {
  return import("../../host/issuing/policy/index.ts");
}

/** @param claims The value of `--claims`. */
export async function loadPolicy(file: string, claims?: string): Promise<PolicyFile> {
  return await policyIn(await readText(file), file, claims);
}

export async function policyIn(text: string, file: string, claims?: string): Promise<PolicyFile> {
  const { readPolicyFile } = await loadPolicyLibrary();
  const compile = claims === undefined ? undefined : await compilerFor(claims);
  return prefixErrors(nameOf(file), () => readPolicyFile(text, compile));
}

async function compilerFor(flag: string): Promise<(policy: unknown) => CompiledPolicy> {
  const claims = await readJsonFlag(flag, "claims");
  if (!isPlainObject(claims))
    throw new Misuse('--claims takes a JSON object, such as {"sub":"me"}');
  return (policy) => new RolePolicy(policy, undefined).compiledFor(claims);
}

export interface Trial {
  readonly kernel: Kernel;
  readonly token: string;
  readonly capability: Capability;
}

/** Signs the policy with a key that is thrown away, so that its calls go the way of any token's. */
export async function trialOf(
  { scope, ttl }: CompiledPolicy,
  options: Omit<KernelOptions, "trustedIssuers"> = {},
): Promise<Trial> {
  const key = await signerOf(platform, await generateKey(), "key");
  const { publicKey } = key;
  // Time stands still, so that a short ttl cannot end in the middle of a long file of calls.
  const now = Math.floor(options.clock?.() ?? Date.now() / 1000);
  const clock = () => now;
  const body = {
    schema: CAPGATE_SCHEMA,
    id: "policy",
    issuer: publicKey,
    subject: publicKey,
    scope: withGrantsJoined(scope),
    issued_at: now,
    expires_at: now + (ttl ?? DEFAULT_TTL),
  } as const;
  const token = await signToken(platform, body, key);
  const kernel = createKernel({ ...options, clock, trustedIssuers: [publicKey] });
  const loaded = await kernel.load(token);
  // A policy has no subject and no parent for a logged call's to differ from.
  const check: Capability["check"] = (call) =>
    loaded.check({ ...call, agent_id: undefined, parent: undefined, root: undefined });
  return { kernel, token, capability: { ...loaded, check } };
}
