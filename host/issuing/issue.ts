import {
  algorithmOf,
  anyJson,
  CAPGATE_SCHEMA,
  CHIO_SCHEMA,
  type Constraint,
  delegates,
  isCumulative,
  omittedIfEd25519,
  oneOf,
  optional,
  readClock,
  rootCommitment,
  rootGrantHash,
  rootScopeHash,
  type Scope,
  signedBindingText,
  type TokenBody,
  type ToolGrant,
} from "#core";
import type { Platform } from "../crypto/platform.ts";
import { type Signer, type SigningKey, signerOf } from "../crypto/signer.ts";
import { BACKDATING } from "../kernel/options.ts";
import {
  askedExpiry,
  DEFAULT_TTL,
  newTokenId,
  readGranted,
  readSubject,
  readTerms,
  type Schema,
  signToken,
  type TokenTerms,
} from "./terms.ts";

export interface IssueOptions extends TokenTerms {
  /** The issuer's key. */
  readonly key: SigningKey;
  /** Default: ours for a `policy`, and for a `scope` with `arguments`, `ask` or a list of tools. */
  readonly schema?: Schema;
}

export async function issueOn(platform: Platform, options: IssueOptions): Promise<string> {
  const terms = readTerms(options, {
    key: anyJson,
    schema: optional(oneOf(CHIO_SCHEMA, CAPGATE_SCHEMA)),
  });
  const issuer = await signerOf(platform, terms.key, "key");
  const now = readClock(terms.clock);
  const subject = await readSubject(terms.subject);
  const { schema, scope, ttl } = readGranted(terms, terms.schema);
  const body: TokenBody = {
    schema,
    id: terms.id ?? newTokenId(),
    issuer: issuer.publicKey,
    subject,
    scope,
    issued_at: Math.max(now - BACKDATING, 0),
    expires_at: askedExpiry(terms, now) ?? now + (ttl ?? DEFAULT_TTL),
  };
  const bound = schema === CHIO_SCHEMA ? await withRootBindings(platform, body, issuer) : scope;
  return signToken(platform, { ...body, scope: bound }, issuer);
}

/** A cumulative threshold that children will share has to be bound to this token by its issuer. */
async function withRootBindings(
  { backend }: Platform,
  root: TokenBody,
  issuer: Signer,
): Promise<Scope> {
  const needsBinding = (grant: ToolGrant): boolean =>
    delegates(grant) && grant.constraints?.some(isCumulative) === true;
  if (!root.scope.grants?.some(needsBinding)) return root.scope;
  const root_scope_hash = rootScopeHash(backend, root.scope);
  const algorithm = omittedIfEd25519(algorithmOf(issuer.publicKey));

  async function bind(constraint: Constraint, grant: ToolGrant): Promise<Constraint> {
    if (!isCumulative(constraint)) return constraint;
    const { threshold, approval_budget_id, approval_budget_epoch } = constraint.value;
    const terms = {
      schema: "chio.cumulative-approval-root.v1",
      root_capability_id: root.id,
      root_capability_hash: "",
      root_issuer: root.issuer,
      root_subject: root.subject,
      root_scope_hash,
      root_expires_at: root.expires_at,
      root_grant_hash: rootGrantHash(backend, grant),
      signer_key_epoch: 0,
      threshold,
      approval_budget_id,
      approval_budget_epoch,
    };
    const body = { ...terms, root_capability_hash: rootCommitment(backend, terms, root.issued_at) };
    const signature = await issuer.sign(signedBindingText(body));
    const binding = { body, algorithm, signature };
    return {
      ...constraint,
      value: { ...constraint.value, cumulative_approval_root_binding: binding },
    };
  }

  const bindGrant = async (grant: ToolGrant): Promise<ToolGrant> =>
    needsBinding(grant)
      ? {
          ...grant,
          constraints: await Promise.all(
            (grant.constraints ?? []).map((each) => bind(each, grant)),
          ),
        }
      : grant;
  return { ...root.scope, grants: await Promise.all(root.scope.grants.map(bindGrant)) };
}
