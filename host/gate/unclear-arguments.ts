// An argument that holds names such as `id` and `ID` misleads only whoever reads inside it. So it
// passes if no rule does that, and if the authority says yes without having looked at it.

import { type ExaminedToken, isPlainObject, type ToolGrant } from "#core";
import type { Call } from "../kernel/call.ts";
import type { WireVerdict } from "../kernel/wire-verdict.ts";
import { type Asked, consult } from "./authority.ts";
import { duplicateIn, givenTwice, opaqueNames, refuseDuplicateNames } from "./duplicate-names.ts";
import type { Authorized, Stopped } from "./outcome.ts";
import type { Exchange } from "./pipeline-input.ts";

/** For each such argument, one of the names in it. */
export type Unclear = ReadonlyMap<string, string>;

const NONE: Unclear = new Map();

/**
 * @param verdict It shows that the arguments are within the limits, and so safe to walk.
 * @throws {RequestError} unless each such argument is under the rule `{}`.
 */
export function unclearArguments<Context>(
  { gate, caller }: Exchange<Context>,
  call: Call,
  verdict: WireVerdict,
): Unclear {
  const opaque = opaqueNames(gate.opaqueArguments, call);
  const args = call.arguments;
  if (duplicateIn(args, opaque) === undefined) return NONE;
  // The shell's guards read every argument, and so does a person, whose yes has the call counted.
  const areAllRead = gate.mediator || verdict.unenforced.some((name) => name === "approval");
  const grants = areAllRead ? [] : bestGrants(caller.examine(), verdict);
  const members = isPlainObject(args) ? args : {};
  const free = Object.keys(members).filter((name) => isFree(name, grants));
  refuseDuplicateNames(args, [...(opaque ?? []), ...free]);
  return new Map(
    free.flatMap((name) => {
      const duplicate = opaque?.includes(name) ? undefined : duplicateIn(members[name]);
      return duplicate === undefined ? [] : [[name, duplicate]];
    }),
  );
}

/** Root first. */
export function bestGrants(token: ExaminedToken | undefined, { chain }: WireVerdict) {
  return (token?.lineage ?? []).map(
    ({ token: { scope } }, depth) => scope.grants?.[chain[depth]?.grant?.index ?? -1],
  );
}

/** The issuer has to have written `{}`. A holder's grant need only not look. */
function isFree(name: string, grants: readonly (ToolGrant | undefined)[]): boolean {
  const leavesFree = (grant: ToolGrant | undefined): boolean => {
    if (grant === undefined || grant.constraints) return false;
    const rules = grant.arguments ?? { "*": {} };
    const rule = Object.hasOwn(rules, name) ? rules[name] : rules["*"];
    return isPlainObject(rule) && Object.keys(rule).length === 0;
  };
  return grants[0]?.arguments !== undefined && grants.every(leavesFree);
}

/** As `consult`. @throws {RequestError} if the authority said yes, and had read such an argument. */
export async function consultWatching<Context>(
  unclear: Unclear,
  exchange: Exchange<Context>,
  asked: Asked,
): Promise<Authorized | Stopped> {
  let misread: string | undefined;
  const shown: Asked["shown"] = (call) => {
    const args: Record<string, unknown> = { ...(call.arguments as object) };
    for (const [name, duplicate] of unclear) {
      const value = args[name];
      const get = (): unknown => {
        misread = duplicate;
        return value;
      };
      Object.defineProperty(args, name, { get });
    }
    return { ...call, arguments: args };
  };
  const decision = await consult(exchange, { ...asked, shown });
  if (decision.mayRun && misread !== undefined) throw givenTwice(misread);
  return decision;
}
