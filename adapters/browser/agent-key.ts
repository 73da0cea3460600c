import { platform } from "#platform";
import { generateKeyOn, type KeyPair } from "../../host/crypto/generate-key.ts";

const STORE = "keys";

export interface AgentKey extends KeyPair<false> {
  /** Made by this call. After a first use, that means that the browser has lost the earlier key. */
  readonly isNew: boolean;
}

/**
 * This origin's key of that name, made on first use and kept in IndexedDB. Scripts on the page can
 * have it sign, but none can read it, so a stolen token with `dpop_required` is of no use elsewhere.
 */
export async function openAgentKey(name = "agent"): Promise<AgentKey> {
  // `idb` acts when it is loaded, and the rest of this entry also runs where there is no IndexedDB.
  const { openDB } = await import("idb");
  const fresh = await generateKeyOn(platform, { algorithm: "ed25519", extractable: false });
  const database = await openDB("capgate-agent-keys", 1, {
    upgrade: (created) => void created.createObjectStore(STORE),
  });
  try {
    // One transaction, so that two tabs which start together end up with the same key.
    const { store, done } = database.transaction(STORE, "readwrite", { durability: "strict" });
    const kept: KeyPair<false> | undefined = await store.get(name);
    await Promise.all([kept ?? store.add(fresh, name), done]);
    askToPersist();
    return { ...(kept ?? fresh), isNew: kept === undefined };
  } finally {
    database.close();
  }
}

/**
 * A browser evicts storage that is not persistent. Its answer is not awaited, since it may put the
 * question to the user, and the key works either way. Web Workers cannot ask.
 */
function askToPersist(): void {
  navigator.storage?.persist?.().catch(() => undefined);
}
