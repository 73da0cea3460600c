// The IndexedDB databases of the history and of the agent key.

import { constraint, delegable, grant, issuer, mintGrants } from "../../support/tokens.ts";
import { openPage } from "../page.ts";

const token = mintGrants(
  delegable([constraint("path_prefix", "/workspace")]),
  grant([constraint("domain_exact", "example.com")], { tool_name: "fetch" }),
);

/** The release took the last five for paths, and kept the secrets in them. */
const CALLS = [
  {},
  { path: "/etc/passwd" },
  { path: "/home/Ann Lee/notes.txt" },
  { url: "https://evil.test/a" },
  { source: "pw = 'hunter2'; // x" },
  { source: "postgres://app:hunter2/ss@db/x" },
  { src: "https://a.test/#token=hunter2" },
  { destination: "https://hooks.test/services/hunter2" },
  { source: "log in with hunter2 and/or a key" },
].map((given) => ({
  server_id: "s",
  tool_name: given.url ? "fetch" : "t",
  arguments: { path: "/workspace/a", ...given },
}));

export async function browserFiles(checkout) {
  const { page, close } = await openPage(checkout);
  try {
    // tsx wraps named functions in this helper, which the page lacks.
    await page.evaluate("globalThis.__name = (value) => value");
    const exported = await page.evaluate(fillHistory, { issuer: issuer.hex, token, calls: CALLS });
    const pkcs8 = await page.evaluate(makeAgentKey);
    return {
      "databases.json": await page.evaluate(dumpDatabases, pkcs8),
      "history-export.json": exported,
    };
  } finally {
    await close();
  }
}

async function fillHistory({ issuer, token, calls }) {
  const kernel = capgate.createKernel({ trustedIssuers: [issuer] });
  const history = await capgate.openHistory();
  for (const call of calls) await history.add(await kernel.explain(token, call));
  return history.export();
}

/** The stored key cannot be read, so its bytes are noted while it is being made. */
async function makeAgentKey() {
  const { subtle } = crypto;
  const generate = subtle.generateKey.bind(subtle);
  let bytes;
  subtle.generateKey = async (algorithm, extractable, usages) => {
    const { publicKey, privateKey } = await generate(algorithm, true, usages);
    bytes = await subtle.exportKey("pkcs8", privateKey);
    const key = await subtle.importKey("pkcs8", bytes, algorithm, extractable, privateKey.usages);
    return { publicKey, privateKey: key };
  };
  await capgate.openAgentKey();
  return btoa(String.fromCharCode(...new Uint8Array(bytes)));
}

async function dumpDatabases(pkcs8) {
  const resultOf = (request) =>
    new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
  const databases = [];
  for (const { name, version } of await indexedDB.databases()) {
    const database = await resultOf(indexedDB.open(name));
    const stores = [];
    for (const storeName of database.objectStoreNames) {
      const store = database.transaction(storeName).objectStore(storeName);
      const indexes = [...store.indexNames].map((each) => [each, store.index(each).keyPath]);
      const [keys, values] = await Promise.all([store.getAllKeys(), store.getAll()].map(resultOf));
      for (const value of values.filter((each) => each.privateKey)) {
        const { algorithm, extractable, usages } = value.privateKey;
        value.privateKey = { algorithm, extractable, usages, pkcs8 };
      }
      const { keyPath, autoIncrement } = store;
      stores.push({ name: storeName, options: { keyPath, autoIncrement }, indexes, keys, values });
    }
    databases.push({ name, version, stores });
  }
  return databases;
}
