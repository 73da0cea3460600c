import { createKernel, delegate, generateKey, issue, openHistory } from "capgate/browser";
import { deleteDB, openDB } from "idb";
import { afterEach, expect, test, vi } from "vitest";

const { privateKey, publicKey } = await generateKey();
const constraints = [{ type: "path_prefix", value: "/workspace" }];
const grants = [{ server_id: "fs", tool_name: "read", operations: ["invoke"], constraints }];
const token = await issue({ key: privateKey, subject: publicKey, scope: { grants } });
const kernel = createKernel({ trustedIssuers: [publicKey] });
const explain = (path, fields, options) =>
  kernel.explain(
    token,
    { server_id: "fs", tool_name: "read", arguments: { path, password: "hunter2" }, ...fields },
    options,
  );
const covered = await explain("/workspace/a");
const denied = await explain("/etc/passwd");

const numbered = (number, base = covered) => ({
  ...base,
  call: { ...base.call, request_id: `${number}` },
});
const numbersIn = ({ entries }) => entries.map((entry) => Number(entry.diagnostic.call.request_id));
const range = (length) => Array.from({ length }, (_, index) => index);

async function open(options) {
  const name = options?.name ?? crypto.randomUUID();
  const errors = [];
  const history = await openHistory({ name, onError: (error) => errors.push(error), ...options });
  return { name, errors, history };
}

afterEach(() => vi.restoreAllMocks());

test("every kind of diagnostic comes back whole, from another connection", async () => {
  const { name, history } = await open();
  const kinds = [covered, denied, await kernel.explain("x", null), await kernel.explain("x", {})];
  kinds.push(await explain("/workspace/a", { agent_id: "other", request_id: "r" }));
  kinds.push(await explain("/\ud800"), await explain("/a", { tool_name: "\ud800" }));
  for (const each of kinds) expect(await history.add(each)).toBe(true);
  await history.close();
  const { entries } = await (await open({ name })).history.list();
  expect(entries.map(({ diagnostic }) => diagnostic)).toEqual(kinds.toReversed());
  expect(JSON.stringify(entries.at(-1).diagnostic)).toBe(JSON.stringify(covered));
});

test("a verdict's chain and possession_required are kept, and nothing that was added to them", async () => {
  const { history } = await open();
  const limits = { max_invocations: 3, max_total_cost: { units: 5, currency: "USD" } };
  const scope = { grants: [{ ...grants[0], operations: ["invoke", "delegate"], ...limits }] };
  const terms = { key: privateKey, subject: publicKey, scope };
  const parent = await issue({ ...terms, id: "parent" });
  const child = await delegate({ ...terms, id: "child", parent, issuerKey: privateKey });
  const call = { server_id: "fs", tool_name: "read", arguments: { path: "/workspace/a" }, parent };
  const given = await kernel.explain(child, call);
  const chain = given.verdict.chain.map((entry) => ({ ...entry, token: parent }));
  await history.add({ ...given, verdict: { ...given.verdict, chain } });

  const [{ diagnostic }] = (await history.list({ text: "parent" })).entries;
  expect(JSON.stringify(diagnostic)).toBe(JSON.stringify(given));
  expect(diagnostic.verdict.unenforced).toContain("possession_required");
  expect(diagnostic.verdict.chain).toMatchObject([
    { capability_id: "parent", grant: limits },
    { capability_id: "child", grant: limits },
  ]);
});

test.for([
  ["/source", "/etc/passwd", "/etc/passwd"],
  ["/dest/0", "src/main.rs", "src/main.rs"],
  ["/path", "C:\\Users\\Ann Lee\\a", "C:\\Users\\Ann Lee\\a"],
  ["/path", "node_modules/@types/a", "node_modules/@types/a"],
  ["/path", "https://…@a.test/hunter2", "https://a.test"],
  ["/source", "hunter2/K7MDENG/bPxRfi"],
  ["/source", "/* hunter2 */"],
  ["/path", "app:hunter2@db/x"],
  ["/path", "password: hunter2"],
  ["/hooks/~1a?key=hunter2", "/a?…", "/a?…"],
])("of %s: %j in a diagnostic of 0.1.0, only a path is kept", async ([pointer, read, kept]) => {
  const { history } = await open();
  const { chain: _, ...verdict } = denied.verdict;
  const finding = { ...denied.grants[0], pointer, read, detail: `${pointer} is outside` };
  await history.add({ ...denied, verdict, grants: [finding], hint: `Give ${pointer} a path.` });
  const exported = await history.export();
  expect(JSON.parse(exported).entries[0].diagnostic.grants[0].read).toBe(kept);
  expect(exported).not.toContain("hunter2");
});

test("no token or argument is stored, wherever it is put", async () => {
  const { name, history } = await open();
  const full = await explain("/workspace/a", {}, { includeInputs: true });
  const stuffed = {
    ...full,
    extra: token,
    toJSON: () => full,
    token: { ...full.token, ...JSON.parse(token) },
    call: { ...full.call, arguments: { password: "hunter2" }, parent: token },
    verdict: { ...full.verdict, inputs: full.inputs },
  };
  const given = [full, stuffed, { diagnostic: full }, JSON.stringify(full), { ...full, token }];
  expect(await Promise.all(given.map(history.add))).toEqual([true, true, false, false, false]);
  const stored = JSON.stringify(await (await openDB(name)).getAll("entries"));
  expect(stored).toContain(full.token.id);
  for (const secret of [JSON.parse(token).signature, "hunter2", "inputs"])
    expect(stored).not.toContain(secret);
  expect(full.inputs.token).toBe(token);
});

test("filters and pages give each entry once, newest first, while more arrive", async () => {
  const { history } = await open();
  await Promise.all(range(300).map((n) => history.add(numbered(n, n % 7 ? covered : denied))));
  const seen = [];
  let before;
  do {
    const page = await history.list({ verdict: "deny", limit: 10, before });
    seen.push(...numbersIn(page));
    before = page.next;
    await history.add(numbered(-1, denied));
  } while (before !== undefined);
  expect(seen).toEqual(
    range(300)
      .filter((n) => n % 7 === 0)
      .reverse(),
  );

  const count = async (filter) => (await history.list({ ...filter, limit: 999 })).entries.length;
  expect(await count({ code: "capability_only", server_id: "fs", tool_name: "read" })).toBe(257);
  expect(await count({ text: "FS/Read" })).toBe(305);
  expect(await count({ tool_name: "rea" })).toBe(0);
  expect((await history.list({ limit: 305 })).next).toBeUndefined();
});

test("the oldest entries go, past either bound", async () => {
  const few = (await open({ maxEntries: 3 })).history;
  await Promise.all(range(5).map((n) => few.add(numbered(n))));
  await few.add(numbered(5));
  expect(numbersIn(await few.list())).toEqual([5, 4, 3]);

  const { history, errors } = await open({ maxBytes: 50_000 });
  const sized = (n, length) => ({ ...numbered(n), hint: "x".repeat(length) });
  for (const n of range(5)) await history.add(sized(n, 10_000));
  expect(await history.add(sized(5, 30_000))).toBe(false);
  expect(numbersIn(await history.list())).toEqual([4, 3]);
  expect(errors[0].message).toContain("maxBytes");
});

test("calls take effect in order without being awaited, and ids are not used again", async () => {
  const { history } = await open();
  history.add(numbered(1));
  history.clear();
  history.add(numbered(2));
  expect(JSON.parse(await history.export())).toEqual({
    schema: "capgate.history.v1",
    entries: [{ id: 2, saved_at: expect.any(Number), diagnostic: numbered(2) }],
  });
});

test("two connections lose nothing, keep the bound, and hear of each other", async () => {
  const onChange = vi.fn();
  const first = await open({ maxEntries: 30, onChange });
  const second = await open({ maxEntries: 30, name: first.name });
  await second.history.add(covered);
  await expect.poll(() => onChange).toHaveBeenCalled();
  await Promise.all(
    [first, second].map(async ({ history }) => {
      for (const n of range(20)) await history.add(numbered(n));
    }),
  );
  const { entries } = await first.history.list();
  expect(entries.map(({ id }) => id)).toEqual(range(30).map((n) => 41 - n));
});

test.for([
  ["blocked", IDBFactory.prototype, "open", "SecurityError"],
  ["full", IDBObjectStore.prototype, "add", "QuotaExceededError"],
])("storage that is %s is reported, and used once it works", async ([, owner, method, name]) => {
  const spy = vi.spyOn(owner, method).mockImplementation(() => {
    throw new DOMException("no", name);
  });
  const { history, errors } = await open();
  expect(await history.add(covered)).toBe(false);
  expect(errors.map((error) => error.name)).toEqual([name]);
  spy.mockRestore();
  expect(await history.add(covered)).toBe(true);
  expect(await history.count()).toBe(1);
});

test("it gives way to a later release, and leaves that one's rows alone", async () => {
  const { name, history, errors } = await open();
  await history.add(covered);
  const later = await openDB(name, 2);
  expect(await history.add(covered)).toBe(false);
  expect(errors[0].name).toBe("VersionError");
  await expect(history.export()).rejects.toThrow(/version/);
  expect(await later.count("entries")).toBe(1);
  later.close();
  await deleteDB(name);
  expect(await history.add(covered)).toBe(true);
});

test("a bad option or filter is refused by name", async () => {
  await expect(openHistory({ maxEntries: 0 })).rejects.toThrow(/above 0.*maxEntries/);
  const { history } = await open();
  await expect(history.list({ tool: "read" })).rejects.toThrow(/tool/);
  await expect(history.export({ verdict: "allow" })).rejects.toThrow(TypeError);
});

test("a chain's diagnostic comes back whole, and is found by its root's issuer", async () => {
  const { history } = await open();
  const [agent, helper] = await Promise.all([generateKey(), generateKey()]);
  const reading = (under) => ({
    servers: { fs: [{ tools: "read", arguments: { path: { under } } }] },
  });
  const policy = { ...reading("/w"), delegable: true };
  const child = await delegate({
    parent: await issue({ key: privateKey, subject: agent.publicKey, policy }),
    key: agent.privateKey,
    subject: helper.publicKey,
    policy: reading("/w/docs"),
  });
  const diagnostic = await kernel.explain(child, {
    server_id: "fs",
    tool_name: "read",
    arguments: { path: "/w/a" },
  });
  expect(diagnostic.grants[1]).toMatchObject({
    keyword: "under",
    capability_id: JSON.parse(child).id,
  });
  await history.add(diagnostic);
  const { entries } = await history.list({ text: publicKey });
  expect(entries.map((entry) => entry.diagnostic)).toEqual([diagnostic]);
});
