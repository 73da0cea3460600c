import { once } from "node:events";
import { existsSync, lstatSync, readdirSync, statSync, utimesSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { commandLine } from "../support/command-line.ts";
import { listSigner, signedList } from "../support/revocation-lists.ts";
import { agent, ecdsaKeyNamed, sha256, stranger } from "../support/tokens.ts";
import { readerOf } from "./reader.ts";

const { cwd, read, sh, write } = commandLine();
const pemOf = ({ privateKey }) => privateKey.export({ format: "pem", type: "pkcs8" });
const revoke = (list, more = "") => sh(`capgate revoke --list ${list} --key key.pem ${more}`);
const namesIn = (list) => JSON.parse(read(list)).revoked.map(({ subject_id }) => subject_id);
const drafts = () => readdirSync(cwd).filter((name) => name.includes(".draft-"));

const server = createServer((request, response) => {
  const body = read(request.url);
  const etag = `"${sha256(body)}"`;
  // `sh` blocks this process, so a kept connection would time out just as the next fetch took it.
  const headers = { etag, connection: "close" };
  response.writeHead(request.headers["if-none-match"] === etag ? 304 : 200, headers).end(body);
});
const readerFor = (list, publicKey = listSigner.hex, options) =>
  readerOf(`http://127.0.0.1:${server.address().port}/${list}`, publicKey, options);

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  write("key.pem", pemOf(listSigner));
  write("other.pem", pemOf(stranger));
  write("agent.pem", pemOf(agent));
  write("p256.pem", pemOf(ecdsaKeyNamed("p256", "p")));
  write("policy.yaml", "servers: { fs: [{ tools: read_file, arguments: any }] }");
  const made = sh(`set -e
    capgate issue --key other.pem --subject ${agent.hex} --policy policy.yaml --delegable --id root > root.json
    capgate delegate root.json --key agent.pem --subject ${stranger.hex} --policy policy.yaml --id kid > child.json
    cp child.json saved-token`);
  expect(made.stderr).toBe("");
  write("edited.json", read("root.json").replace('"root"', '"rot"'));
});
afterAll(() => server.close().closeAllConnections());

test("a reader follows the file as ids, tokens and subjects are added", async () => {
  const started = revoke("a.json", "--create");
  expect(started.stdout).toMatch(/^a.json is at epoch 0\n.*maxAgeMs, which is 5 minutes/s);
  const current = readerFor("a.json");
  expect(await current()).toEqual([]);

  const x = Buffer.from(agent.hex, "hex").toString("base64url");
  write("agent.jwk", JSON.stringify({ kty: "OKP", crv: "Ed25519", x }));
  const subjects = `--subject agent.jwk --subject 0x${stranger.hex.toUpperCase()}`;
  expect(revoke("a.json", `one é --id 'a b' --token child.json ${subjects}`).stdout).toContain(
    "revoked  token root/kid\n",
  );
  expect(await current()).toEqual(["one", "é", "a b", "root/kid", agent.hex, stranger.hex]);

  expect(JSON.parse(revoke("a.json", "one two --json").stdout)).toEqual({
    file: "a.json",
    epoch: 7,
    entries: 7,
    signed_at: expect.closeTo(Date.now() / 1000, -2),
    public_key: listSigner.hex,
    revoked: [
      { kind: "token", name: "one", added: false },
      { kind: "token", name: "two", added: true },
    ],
  });
});

test("with no id it signs a stale list again", async () => {
  write("stale.json", JSON.stringify(signedList(["a"], { at: Date.now() / 1000 - 400 })));
  const current = readerFor("stale.json");
  expect(await current()).toMatch(/^the revocation list was signed 40\d s ago/);
  expect(revoke("stale.json").stdout).toMatch(/^stale.json is at epoch 1\n/);
  expect(await current()).toEqual(["a"]);
});

test("it advances the epoch of a list that a faster clock signed", () => {
  write("ahead.json", JSON.stringify(signedList(["a"], { at: Date.now() / 1000 + 50 })));
  expect(revoke("ahead.json").stdout).toMatch(/^ahead.json is at epoch 2\n/);
});

test("the key is changed only when the last one is named", async () => {
  write("turn.json", JSON.stringify(signedList(["a"], { key: stranger })));
  const current = readerFor("turn.json", [stranger.hex, listSigner.hex]);
  expect(await current()).toEqual(["a"]);
  expect(revoke("turn.json", `b --previous-key ${agent.hex}`).stderr).toMatch(/another key/);
  expect(revoke("turn.json", `b --previous-key ${stranger.hex}`).status).toBe(0);
  expect([await current(), await readerFor("turn.json")()]).toEqual(Array(2).fill(["a", "b"]));
});

const GOOD = JSON.stringify(signedList(["a", "b"]), null, 2);

test.each([
  ["a byte-order mark and CRLF", `\ufeff${GOOD.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${GOOD}`, "utf16le")],
])("a list that was saved with %s keeps its entries", async (_, content) => {
  write("saved.json", content);
  expect(revoke("saved.json", "c").status).toBe(0);
  expect(await readerFor("saved.json")()).toEqual(["a", "b", "c"]);
});

test.each([
  ["is empty", "", "the text ends"],
  ["is cut short", GOOD.slice(0, -20), "bad.json: "],
  ["is other JSON", '{"name":"app"}', 'unknown field "name"'],
  ["has an edited entry", GOOD.replace('"b"', '"x"'), "its entries did not match its signed root"],
  ["has an edited root", GOOD.replace('"epoch": 2', '"epoch": 3'), "it is damaged"],
  ["is another key's", JSON.stringify(signedList([], { key: stranger })), "another key signed it"],
])("a file that %s is refused by name, and left alone", (_, content, cause) => {
  write("bad.json", content);
  const { status, stderr } = revoke("bad.json", "c");
  expect([status, read("bad.json"), drafts()]).toEqual([2, content, []]);
  expect(stderr).toMatch(/^capgate: bad.json: /);
  expect(stderr).toContain(cause);
});

test.each([
  ['"$(cat root.json)"', "the list would publish"],
  ['--id "$(cat root.json)"', "the list would publish"],
  ['--id="$(cat agent.pem)"', "the list would publish"],
  [`cg_default_${"a".repeat(64)}`, "the list would publish"],
  ['"$(base64 < root.json | tr -d "\\n")"', "the list would publish"],
  [`fine ${agent.hex}`, "id 2 looks like a key or a token"],
  ["root.json", "looks like a file"],
  ["saved-token", "looks like a file"],
  ["mistyped.json", "looks like a file"],
  ["-", "looks like a file"],
  ['""', "a missing value"],
  ["null", "a missing value"],
  ["a,b", "punctuation"],
  [`'"a"'`, "punctuation"],
  ["\"$(printf 'a\\r')\"", "punctuation"],
  ['--id ""', "--id is empty"],
  ["--token edited.json", "edited.json: its signature is invalid"],
  ["--token policy.yaml", "policy.yaml: "],
  ["--subject agent.pem", "this is a private key"],
  ["--subject '[]'", "--subject holds no key"],
  ["--create", "it exists"],
])("the slip %s changes nothing", (words, cause) => {
  write("slips.json", GOOD);
  const { status, stderr } = revoke("slips.json", words);
  expect([status, read("slips.json")]).toEqual([2, GOOD]);
  expect(stderr).toContain(cause);
  expect(stderr).not.toContain(agent.hex);
});

test("no list is started by a mistyped name, or with a key that no reader takes", () => {
  expect(revoke("none.json", "a").stderr).toContain("none.json: no such list; --create");
  expect(revoke("no/none.json", "--create").stderr).toContain("no/none.json: no such file");
  expect(sh("capgate revoke --create --list none.json --key p256.pem").stderr).toContain("Ed25519");
  expect([existsSync(join(cwd, "none.json")), drafts()]).toEqual([false, []]);
});

test("runs at once lose nothing", async () => {
  const earlier = Array.from({ length: 5000 }, (_, index) => `old-${index}`);
  write("race.json", JSON.stringify(signedList(earlier)));
  const ids = Array.from({ length: 10 }, (_, index) => `new-${index}`);
  const runs = ids.map((id) => `capgate revoke --list race.json --key key.pem ${id} &`);
  expect(sh(`${runs.join(" ")} wait`).stderr).toBe("");
  expect(namesIn("race.json").sort()).toEqual([...earlier, ...ids].sort());
  expect(await readerFor("race.json")()).toEqual(namesIn("race.json"));
  expect(drafts()).toEqual([]);
});

test("a killed run's draft is cleared away, and the file keeps its link and its mode", () => {
  write("real.json", GOOD);
  write(".real.json.draft-killed", GOOD.slice(0, 50));
  const earlier = new Date(Date.now() - 19_000);
  utimesSync(join(cwd, ".real.json.draft-killed"), earlier, earlier);
  sh("ln -s real.json link.json; chmod 640 real.json");
  expect(revoke("link.json", "c").status).toBe(0);
  expect([namesIn("real.json"), drafts()]).toEqual([["a", "b", "c"], []]);
  expect(lstatSync(join(cwd, "link.json")).isSymbolicLink()).toBe(true);
  expect(statSync(join(cwd, "real.json")).mode & 0o777).toBe(0o640);
});
