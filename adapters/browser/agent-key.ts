import { platform } from "#platform";
import { generateKeyOn, type KeyPair } from "../common/issuing/generate-key.ts";

const STORE = "keys";

/**
 * This origin's key of that name, made on first use and kept in IndexedDB. Scripts on the page can
 * have it sign, but none can read it, so a stolen token with `dpop_required` is of no use elsewhere.
 */
export async function openAgentKey(name = "agent"): Promise<KeyPair<false>> {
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
    return kept ?? fresh;
  } finally {
    database.close();
  }
}
