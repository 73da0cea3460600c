// Replaces the secrets in what is stored, signed or shown of a call. A value is judged where it
// stands, and never because the caller calls it a secret elsewhere: that would let an agent choose
// what its record leaves out.

import { isPlainObject, stringifyJson } from "#core";
import type { ActionCall, RecordedCall } from "../action/call.ts";
import type { CheckFailed } from "../admission/checks.ts";
import { classificationOf } from "../admission/target.ts";
import { roleOf } from "../guards/arguments.ts";
import type { Evidence } from "../guards/evidence.ts";
import { isBuiltIn } from "../guards/guard.ts";
import { isForbidden, touchesForbidden } from "../guards/paths.ts";
import { stringsIn } from "../patterns.ts";
import type { Configuration } from "../store/settings.ts";
import {
  maskOf,
  SECRET_KEY,
  withoutCredentials,
  withoutPatchLines,
  withoutSecrets,
} from "./secret-text.ts";

/** The secret half of an AWS key has no mark of its own, and is known by the id beside it. */
const AWS_ID = /(?:AKIA|ASIA)[\dA-Z]{16}/;
const AWS_SECRET = /(?<![\dA-Za-z+/])[\dA-Za-z+/]{40}(?![\dA-Za-z+/])/g;

/** The first and last lines of a private key that is given as a list of lines. */
const KEY_EDGE = /^\s*-----(BEGIN|END) [A-Z ]{0,16}PRIVATE KEY[A-Z ]{0,8}-----\s*$/;

/** A shorter secret is not looked for in a remark, where it would match by chance. */
const SHORTEST_QUOTED = 6;

/** Secrets times characters: the most searching that one call's remarks may take. */
const REMARK_STEPS = 2 ** 25;

type Members = Readonly<Record<string, unknown>>;

/** Each method gives the value itself when that holds no secret. */
class Redactor {
  readonly secrets = new Set<string>();
  readonly #configuration: Configuration;
  readonly #call: ActionCall;
  readonly #settings;
  readonly #hasAwsId: boolean;
  #touchesForbidden: boolean | undefined;

  constructor(configuration: Configuration, call: ActionCall) {
    this.#configuration = configuration;
    this.#call = call;
    this.#settings = configuration.policy.guards;
    this.#hasAwsId = stringsIn(call).some((text) => AWS_ID.test(text));
  }

  /** The catalog's names are an admin's words, so only other names may hold a secret. */
  names(): Pick<ActionCall, "server_id" | "tool_name"> {
    const { server_id, tool_name } = this.#call;
    const listed = this.#configuration.catalog.actuators.get(server_id);
    return {
      server_id: listed ? server_id : this.text(server_id),
      tool_name: listed?.operations.has(tool_name) ? tool_name : this.text(tool_name),
    };
  }

  json(value: unknown): unknown {
    if (typeof value === "string") return this.text(value);
    if (Array.isArray(value)) return this.#list(value);
    return isPlainObject(value) ? this.#object(value) : value;
  }

  text(text: string): string {
    const rest = withoutSecrets(text, this.#settings.secret_leak.patterns, this.#hide);
    return this.#hasAwsId ? rest.replace(AWS_SECRET, this.#hide) : rest;
  }

  #list(list: readonly unknown[]): unknown {
    let isInKey = false;
    let isAfterFlag = false;
    const items = list.map((item) => {
      const isSecret = isInKey || isAfterFlag;
      const text = typeof item === "string" ? item : "";
      const edge = KEY_EDGE.exec(text)?.[1];
      if (edge) isInKey = edge === "BEGIN";
      isAfterFlag = /^-[\w-]+$/.test(text) && SECRET_KEY.test(text);
      return isSecret && text ? this.#hide(text) : this.json(item);
    });
    return items.some((item, index) => item !== list[index]) ? items : list;
  }

  #object(object: Members): unknown {
    let isChanged = false;
    const entries = Object.entries(object).map(([key, member], index) => {
      const [name, value] = [this.text(key), this.#member(object, key, member)];
      isChanged ||= name !== key || value !== member;
      if (name === key) return [key, value];
      // Two keys must not become one, and none may grow.
      const tag = `#${index.toString(36)}`;
      return [name.slice(0, Math.max(key.length - tag.length, 0)).toWellFormed() + tag, value];
    });
    return isChanged ? Object.fromEntries(entries) : object;
  }

  #member(object: Members, key: string, value: unknown): unknown {
    if (namesOf(object, key).some((name) => SECRET_KEY.test(name))) return this.#whole(value);
    const role = roleOf(key);
    if (role === "patch" && typeof value === "string" && this.#isOnForbiddenPath())
      return this.text(withoutPatchLines(value, this.#hide));
    const isContent = (role === "content" || role === "replaced") && !hasPath(value);
    // Files may be given as a map from their names to their content.
    const isFile = /[./\\]/.test(key) && isForbidden(key, this.#settings.forbidden_path, false);
    const isSecret = isFile || (isContent && this.#isOnForbiddenPath());
    return isSecret ? this.#whole(value) : this.json(value);
  }

  #isOnForbiddenPath(): boolean {
    this.#touchesForbidden ??= touchesForbidden(
      classificationOf(this.#configuration, this.#call),
      this.#settings.forbidden_path,
    );
    return this.#touchesForbidden;
  }

  /** One mark stands for a whole list or object. */
  #whole(value: unknown): unknown {
    if (value === undefined || value === null || typeof value === "boolean") return value;
    if (typeof value === "string") return this.#hide(value);
    const keysAndValues: string[] = [];
    for (const text of stringsIn(value, keysAndValues, keysAndValues)) this.#hide(text);
    return this.#hide(stringifyJson(value));
  }

  readonly #hide = (secret: string): string => {
    if (secret.length >= SHORTEST_QUOTED) this.secrets.add(secret);
    return maskOf(secret);
  };
}

/** In `{ name, value }`, as headers and variables are often given, the value has that name. */
function namesOf(object: Members, key: string): string[] {
  if (!/^value$/i.test(key)) return [key];
  const names = [object.name, object.Name, object.key, object.Key];
  return names.filter((name) => typeof name === "string");
}

function hasPath(value: unknown): boolean {
  const keysOf = (item: unknown) => (isPlainObject(item) ? Object.keys(item) : []);
  return [value].flat().some((item) => keysOf(item).some((key) => roleOf(key) === "path"));
}

/** Gives `call` itself when it holds no secret. */
export function redactCall(configuration: Configuration, call: RecordedCall): RecordedCall {
  if (call.redacted) return call;
  const redactor = new Redactor(configuration, call);
  const members = {
    ...redactor.names(),
    arguments: redactor.json(call.arguments),
    governed_intent: redactor.json(call.governed_intent),
    actor: redactor.json(call.actor),
    gate: redactor.json(call.gate),
  };
  const isSame = Object.entries(members).every(
    ([name, each]) => each === call[name as keyof RecordedCall],
  );
  return isSame ? call : ({ ...call, ...members, redacted: true } as RecordedCall);
}

/** Under a newer policy, whose patterns may find more. What has been removed stays so. */
export function redactAgain(configuration: Configuration, call: RecordedCall): RecordedCall {
  const again = redactCall(configuration, { ...call, redacted: undefined });
  return again.redacted ? again : call;
}

/** For a text of the caller's that is no part of the call. */
export function redactText(configuration: Configuration, text: string): string {
  return withoutSecrets(text, configuration.policy.guards.secret_leak.patterns, maskOf);
}

/**
 * For what an approver or a user's own guard wrote, which may quote the call's secrets out of their
 * context. The call is read only once there is such a text. One too long to search is masked whole.
 */
export function remarkRedactor(
  configuration: Configuration,
  call: ActionCall,
): (text: string) => string {
  let redactor: Redactor | undefined;
  let stepsLeft = REMARK_STEPS;
  return (text) => {
    if (redactor === undefined) {
      redactor = new Redactor(configuration, call);
      redactor.json([call.arguments, call.governed_intent]);
    }
    stepsLeft -= redactor.secrets.size * text.length;
    if (stepsLeft < 0) return maskOf(text);
    let rest = text;
    for (const secret of redactor.secrets) {
      // A secret in a text runs to the end of its quotation or line, and may be just the first word.
      const word = /[^\s"'\\]{6,}/.exec(secret)?.[0] ?? secret;
      rest = rest.replaceAll(secret, maskOf).replaceAll(word, maskOf);
    }
    return redactor.text(rest);
  };
}

/** The shell's own words stay. They may repeat a name that the caller gave, or quote the call. */
export function redactReason(
  configuration: Configuration,
  call: ActionCall,
  failure: CheckFailed,
): string {
  const { ownWords, quotation } = failure;
  const { server_id, tool_name } = new Redactor(configuration, call).names();
  const own = ownWords
    .replaceAll(call.server_id, () => server_id)
    .replaceAll(call.tool_name, () => tool_name);
  return withoutCredentials(own) + (quotation && remarkRedactor(configuration, call)(quotation));
}

export function redactEvidence(
  configuration: Configuration,
  call: ActionCall,
  evidence: readonly Evidence[],
): Evidence[] {
  const redact = remarkRedactor(configuration, call);
  return evidence.map((each) =>
    each.details && !isBuiltIn(each.guard_name) ? { ...each, details: redact(each.details) } : each,
  );
}
