// What version 0.1.0 left in browsers and in files.

import { createPublicKey, verify } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { useInspector } from "../support/inspector.ts";
import { canonical, mint } from "../support/tokens.ts";
import { approvedAction, fixtureJson } from "./fixtures.ts";
import { openPage } from "./page.ts";

const open = useInspector();
const DATABASES = fixtureJson("browser/databases.json");
const rowsOf = (name) => DATABASES.find((each) => each.name === name).stores[0].values;
const stored = rowsOf("capgate-history").map(({ json }) => JSON.parse(json));

/** What is shown of each entry's `read`, oldest first: only the part that is no secret. */
const READS = [
  ...[undefined, "/etc/passwd", "/home/Ann Lee/notes.txt", "evil.test"],
  ...[undefined, undefined, "https://a.test", "https://hooks.test", undefined],
];
const withoutSecrets = (diagnostic, index) => ({
  ...diagnostic,
  grants: [{ ...diagnostic.grants[0], read: READS[index] }],
});

/** Runs in the page. */
async function restore(databases) {
  for (const { name, version, stores } of databases) {
    for (const value of stores.flatMap(({ values }) => values).filter((each) => each.privateKey)) {
      const { pkcs8, algorithm, extractable, usages } = value.privateKey;
      const bytes = Uint8Array.from(atob(pkcs8), (character) => character.charCodeAt(0));
      value.privateKey = await crypto.subtle.importKey(
        "pkcs8",
        bytes,
        algorithm,
        extractable,
        usages,
      );
    }
    const request = indexedDB.open(name, version);
    request.onupgradeneeded = () => {
      for (const { name, options, indexes, keys, values } of stores) {
        const store = request.result.createObjectStore(name, options);
        for (const index of indexes) store.createIndex(...index);
        for (const [at, value] of values.entries())
          store.add(value, options.keyPath ? undefined : keys[at]);
      }
    };
    await new Promise((resolve) => request.addEventListener("success", resolve));
    request.result.close();
  }
}

async function storeRows(page, { origin }) {
  await page.route("**/inspector/inspector.js", (route) => route.fulfill({ body: "" }), {
    times: 1,
  });
  await page.goto(`${origin}/inspector/`);
  await page.evaluate(restore, DATABASES);
}

async function restoredPage() {
  const { page, close } = await openPage(".");
  onTestFinished(close);
  await page.evaluate(restore, DATABASES);
  return page;
}

test("its agent key is kept, cannot be read, and signs", async () => {
  const page = await restoredPage();
  const { proof, ...key } = await page.evaluate(
    async (capability) => {
      const key = await capgate.openAgentKey();
      const call = { actuator: "s", operation: "t", parameters: {} };
      const proof = await capgate.signProof({ key, capability, call });
      const { publicKey, isNew, privateKey } = key;
      return { publicKey, isNew, extractable: privateKey.extractable, proof };
    },
    mint({ subject: rowsOf("capgate-agent-keys")[0].publicKey }),
  );
  const [{ publicKey }] = rowsOf("capgate-agent-keys");
  expect(key).toEqual({ publicKey, isNew: false, extractable: false });

  const x = Buffer.from(publicKey, "hex").toString("base64url");
  const signer = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  const signed = Buffer.from(canonical(proof.body));
  expect(verify(null, signed, signer, Buffer.from(proof.signature, "hex"))).toBe(true);
});

test("the library exports its history as the release did, and filters it", async () => {
  const page = await restoredPage();
  const [exported, fetches] = await page.evaluate(async () => {
    const history = await capgate.openHistory();
    return [await history.export(), await history.list({ verdict: "deny", tool_name: "fetch" })];
  });
  const { schema, entries } = fixtureJson("browser/history-export.json");
  expect(JSON.parse(exported)).toEqual({
    schema,
    entries: entries.map((entry) => ({
      ...entry,
      diagnostic: withoutSecrets(entry.diagnostic, entry.id - 1),
    })),
  });
  expect(fetches.entries.map(({ id }) => id)).toEqual([4]);
});

test("its history opens whole, but for the secrets that it took for paths", async () => {
  const { download, field, page, press, sees, tab, text } = await open({ before: storeRows });
  await press("Check");
  await tab("History");
  await sees(`${stored.length + 1} kept`);
  for (const row of await page.locator(".entry summary").all()) await row.click();
  await expect.poll(() => page.locator(".entry .verdict").count()).toBe(stored.length + 1);
  expect(await text()).not.toContain("hunter2");

  const { entries } = JSON.parse((await download("Export")).text);
  expect(entries.slice(1).map(({ diagnostic }) => diagnostic)).toEqual(
    stored.map(withoutSecrets).reverse(),
  );

  await field("Filter").fill("passwd");
  await expect.poll(() => page.locator(".entry").count()).toBe(1);
  await field("Filter").fill("hunter2");
  await sees("Nothing fits.");
});

test("its diagnostics are replayed or shown, without such secrets", async () => {
  const { download, drop, sees, text } = await open();
  await drop(fixtureJson("library/diagnostics/covered.json"));
  await sees("Replayed: the same verdict");
  await drop(stored[0]);
  await sees("Not replayed");
  await sees("revocation", ".unenforced");
  await drop(stored[4]);
  await sees("/source", ".finding");
  expect(await text()).not.toContain("hunter2");
  expect((await download("Download verdict")).text).not.toContain("hunter2");
});

test("its actions and exports are genuine", async () => {
  const { drop, sees } = await open();
  const { action, audit, shellKey } = approvedAction();
  await drop([shellKey, action]);
  await sees("Genuine receipt");
  await drop(audit);
  await sees("Genuine audit export");
});
