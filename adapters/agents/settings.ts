// Checks the options, and the token as far as that needs no waiting.

import * as v from "valibot";
import { type Denial, deny, type ExaminedToken, InputError, readClock } from "#core";
import type { SigningKey } from "../../host/crypto/signer.ts";
import { list, parse, record, text } from "../../host/gate/schema.ts";
import { authorizeOption, checkEnforces, PIPELINE_OPTIONS } from "../../host/gate/settings.ts";
import { type Checker, type Credentials, isDenial } from "../../host/kernel/checker.ts";
import { CHECKER } from "../../host/kernel/kernel.ts";
import { readingOptions } from "../../host/kernel/options.ts";
import type { TokenSource } from "./options.ts";

const source = v.pipe(
  v.custom<TokenSource<unknown>>(
    (value) => typeof value === "string" || Object(value) === value,
    "a token, or a function that gives one",
  ),
  v.check((value) => !(value instanceof Promise), "await the token, or give a function"),
);

const Options = record({
  kernel: v.pipe(
    v.custom<{ readonly [CHECKER]: Checker }>(
      (value) => CHECKER in Object(value),
      "a kernel, as createKernel gave it",
    ),
    v.transform((kernel) => kernel[CHECKER]),
  ),
  token: source,
  parent: v.optional(source),
  server_id: text,
  authorize: authorizeOption<{ readonly context: unknown }>(),
  key: v.optional(v.custom<SigningKey>((value) => Boolean(value), "a private key")),
  unguarded: v.optional(list(text), []),
  enforces: PIPELINE_OPTIONS.enforces,
  authorizeTimeoutMs: PIPELINE_OPTIONS.authorizeTimeoutMs,
  log: PIPELINE_OPTIONS.log,
});

export interface Settings extends v.InferOutput<typeof Options> {
  /** What the token says, unless a function gives it. It may still have to be verified. */
  readonly fixed?: ExaminedToken;
}

/** @throws {TypeError} on a bad option. @throws {InputError} with a `code`, on a token of no use. */
export function readSettings(functionName: string, options: unknown): Settings {
  const settings = readingOptions(functionName, () => {
    const parsed = parse(Options, options);
    checkEnforces(parsed);
    return parsed;
  });
  const { kernel: checker, token, parent } = settings;
  if (typeof token === "function" || typeof parent === "function") return settings;

  const refuse = ({ code, reason }: Denial): never => {
    const message = `${functionName}: the token covers no call: ${reason}`;
    throw Object.assign(new InputError(message), { code });
  };
  const credentials = checker.readCredentials(token, { parent });
  if (isDenial(credentials)) return refuse(credentials);
  const fault = faultIn(checker, credentials);
  if (fault) return refuse(fault);
  return { ...settings, token: credentials.token.text, fixed: credentials.token.examined };
}

/** This only spares the developer a run in which every call is denied. Each call verifies for itself. */
function faultIn(checker: Checker, credentials: Credentials): Denial | undefined {
  if (!(checker.verifySignatures(credentials) instanceof Promise)) {
    const verification = checker.verify(credentials);
    return verification.ok ? undefined : verification;
  }
  const { trust, settings } = checker;
  const { root, token } = credentials.token.examined;
  if (!trust.hasKeySets && !trust.issuers().has(root.token.issuer)) return deny("untrusted_issuer");
  return readClock(settings.clock) >= token.expires_at ? deny("expired") : undefined;
}
