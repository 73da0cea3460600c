// The ready authority, for a process that lasts one call and cannot ask anybody itself.

import { join } from "node:path";
import { hashJson, type ToolGrant } from "#core";
import { backend } from "#platform";
import { createAuthority } from "../../../host/authority/authority.ts";
import type { Authority, Refusal } from "../../../host/authority/contract.ts";
import type { Store } from "../../../host/authority/stores/store.ts";
import type { PendingVerdict } from "../../../host/kernel/wire-verdict.ts";
import { stateFolder } from "../disk/state-folder.ts";
import { fileStore } from "../disk/store/file-store.ts";
import type { ToolEvent } from "./event.ts";

/** In these the host puts a hook's question to the person, or else refuses the call. */
const MODES_THAT_ASK: readonly unknown[] = ["default", "acceptEdits", "plan", "auto", "dontAsk"];

/** A session can be resumed. Each call keeps its count for this many more seconds. */
const COUNTS_LAST = 90 * 86_400;

const UNASKED: Refusal = {
  code: "not_approved",
  message: "it needs approval, and in this permission mode nobody may be asked",
  wasUnasked: true,
};

/** Most calls count nothing, and need not read the journal. */
const store: Store = {
  take(entries, root) {
    const counts = fileStore(join(stateFolder(), "hook-counts"));
    try {
      return counts.take(entries, root);
    } finally {
      counts.close();
    }
  },
};

/**
 * Its yes to a call with `ask` holds only if the host is then told to ask.
 *
 * @param grants The token's, as the policy has them.
 */
export function sessionAuthority(
  { session, mode }: ToolEvent,
  policyFile: string,
  grants: readonly ToolGrant[],
): Authority {
  const ready = createAuthority({ revocations: false, store, ask: () => true });
  return {
    ...ready,
    decide(question, evidence) {
      const { verdict } = question;
      if (verdict.unenforced.includes("approval") && !MODES_THAT_ASK.includes(mode)) return UNASKED;
      const lasting = lastingVerdict(verdict, grants, [session, policyFile]);
      return ready.decide({ ...question, verdict: lasting }, evidence);
    },
  };
}

/**
 * Counts go by the token and a grant's place in it. Each process has a new token, and an edit moves
 * grants about, so the authority is shown a token that stands for this grant in this session.
 */
function lastingVerdict(
  verdict: PendingVerdict,
  grants: readonly ToolGrant[],
  owner: readonly string[],
): PendingVerdict {
  if (!verdict.unenforced.includes("max_invocations")) return verdict;
  const chain = verdict.chain.map(({ grant, subject_hex }) => {
    if (grant === null) throw new Error("the call has no grant");
    const { max_invocations, ask, ...terms } = grants[grant.index] as ToolGrant;
    return {
      capability_id: hashJson(backend, [owner, terms]),
      subject_hex,
      expires_at: Math.floor(Date.now() / 1000) + COUNTS_LAST,
      grant: { ...grant, index: 0 },
    };
  });
  return { ...verdict, issuer_hex: "hook", chain };
}
