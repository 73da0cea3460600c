// `exchange`: the options of `createExchange`, whose key and policies may be files.

import { errorAt, list, type Place } from "#core";
import { readSettings } from "../../../host/authority/oidc/settings.ts";
import type { ExchangeOptions } from "../../../host/authority/oidc/types.ts";
import { type Policy, PolicyError, parsePolicy } from "../../../host/issuing/policy/public.ts";
import { withKeysRead } from "./keys.ts";
import { members } from "./members.ts";
import type { Sources } from "./sources.ts";

export function readExchange(value: unknown, place: Place, sources: Sources): ExchangeOptions {
  const at = (name: string, parent = place): Place => ({ parent, name });
  const { roles, ...rest } = members(value, place);
  const given = members(sources.expand(rest, place), place);
  const readRole = (entry: unknown, here: Place): unknown => {
    const { policy, ...role } = members(entry, here);
    return {
      ...members(sources.expand(role, here), here),
      // In a policy that is written out, `${sub}` is a claim.
      policy: typeof policy === "string" ? readPolicy(policy, at("policy", here), sources) : policy,
    };
  };
  const options = {
    ...given,
    key: withKeysRead(given.key, at("key"), sources),
    roles: list(readRole)(roles, at("roles")),
  };
  readSettings(options, place);
  return options as ExchangeOptions;
}

/** A variable may hold the name of the file, or the policy itself. */
export function readPolicy(written: string, place: Place, sources: Sources): Policy {
  const given = sources.expand(written, place) as string;
  try {
    return parsePolicy(/\n|^\s*\{|: /.test(given) ? given : sources.read(given, place));
  } catch (error) {
    throw error instanceof PolicyError ? errorAt(place, `in the policy, ${error.message}`) : error;
  }
}
