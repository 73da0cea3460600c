import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { signReceipt } from "capgate";
import { beforeAll, expect, test } from "vitest";
import { commandLine } from "../support/command-line.ts";
import { RECEIPT_TERMS } from "../support/receipts.ts";
import { canonical, constraint, grant, issuer, mint } from "../support/tokens.ts";

const { cwd, sh, read, write } = commandLine();

const exampleOf = (command) => /Example:\n {2}(.*)/.exec(sh(`capgate ${command} --help`).stdout)[1];
const scope = {
  grants: [grant([constraint("path_prefix", "/a")], { server_id: "fs", tool_name: "read_file" })],
};
const checking = (path, more = "", file = "token.json") =>
  `capgate check ${file} --trust issuer.pub --server fs --tool read_file --args '{"path":"${path}"}' ${more}`;

const policyFor = (folder) =>
  `servers: { fs: [{ tools: read_file, arguments: { path: { under: ${folder} } } }] }`;

beforeAll(() => {
  write("policy.yaml", policyFor("/workspace"));
  write("helper.yaml", policyFor("/workspace/docs"));
  expect(
    sh(
      `${exampleOf("keygen")} && capgate keygen agent.pem > agent.pub && capgate keygen helper.pem > helper.pub`,
    ).status,
  ).toBe(0);
  const issuing =
    "capgate issue --key issuer.pem --subject agent.pub --grant fs/read_file --path-prefix /workspace --delegable";
  expect(sh(`${issuing} > token.json`).stderr).toBe("");
});

test("a key file is private, and is never overwritten", () => {
  const before = read("issuer.pem");
  expect(statSync(join(cwd, "issuer.pem")).mode & 0o777).toBe(0o600);
  expect(sh("capgate keygen issuer.pem")).toMatchObject({
    status: 2,
    stdout: "",
    stderr:
      "capgate: issuer.pem: file already exists; `capgate inspect issuer.pem` prints its public key again\n",
  });
  expect(read("issuer.pem")).toBe(before);
  expect(sh("capgate inspect issuer.pem").stdout).toBe(read("issuer.pub"));
});

test("check exits 3 for a pass and 1 for a deny, and 0 only as expected", () => {
  expect(sh(`${exampleOf("check")} && echo EXECUTED`)).toMatchObject({
    status: 3,
    stdout: expect.not.stringContaining("EXECUTED"),
  });
  const denied = sh(checking("/etc/passwd"));
  expect(denied.status).toBe(1);
  expect(denied.stdout).toContain('/path is read as a path outside the prefix ("/etc/passwd")');
  const statusOf = (path, verdict) => sh(checking(path, `--expect ${verdict}`)).status;
  expect([
    statusOf("/x", "deny"),
    statusOf("/x", "pending_approval"),
    statusOf("/workspace", "pending_approval"),
    statusOf("/workspace", "deny"),
  ]).toEqual([0, 1, 0, 3]);
  expect(sh(checking("/workspace", "--at 2100-01-01T00:00:00Z")).stdout).toMatch(
    /expired.*valid .* to .*now +2100-01-01T00:00:00Z/s,
  );
});

test("the examples in the help sign a policy, and narrow it", () => {
  const examples = [exampleOf("issue").replace(">", "--delegable >"), exampleOf("delegate")];
  expect(sh(examples.join(" && ").replaceAll("token.json", "own.json")).stderr).toBe("");
  const statusOf = (path) => sh(checking(path, "", "child.json")).status;
  expect(["/workspace/docs/a", "/workspace/a"].map(statusOf)).toEqual([3, 1]);
});

test("a child of Chio's schema is delegated, and checked beside its parent", () => {
  const delegating =
    "capgate delegate token.json --key agent.pem --issuer-key issuer.pem --subject helper.pub --grant fs/read_file --path-prefix /workspace --path-prefix /workspace/docs";
  expect(sh(`${delegating} > child.json`).stderr).toBe("");
  const codeOf = (path, more) =>
    JSON.parse(sh(checking(path, `--json ${more}`, "child.json")).stdout).verdict.code;
  expect(codeOf("/workspace/docs/a", "--parent token.json --agent helper.pub")).toBe(
    "capability_only",
  );
  expect(codeOf("/workspace/a", "--parent token.json")).toBe("out_of_scope");
  expect(sh("capgate inspect child.json").stdout).toMatch(
    /link 0 +from cap-.*grant 0 +fs\/read_file \(invoke\)/s,
  );
});

test("a diagnostic with its inputs replays", () => {
  sh(`${checking("/x", "--include-inputs")} > diagnostic.json`);
  expect(sh(exampleOf("replay"))).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("byte for byte"),
  });
  const edited = read("diagnostic.json").replace('\\"/x\\"', '\\"/workspace\\"');
  expect(sh("capgate replay -", edited)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('was "deny", is now "pending_approval"'),
  });
});

test("receipts verify under a trusted key", async () => {
  write("receipt.json", canonical(await signReceipt(RECEIPT_TERMS, { key: read("issuer.pem") })));
  write("kernel.pub", read("issuer.pub"));
  expect(sh(exampleOf("verify-receipt"))).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("verified: Authorized"),
  });
  expect(sh("capgate verify-receipt receipt.json --trust agent.pub")).toMatchObject({
    status: 1,
    stdout: expect.not.stringContaining("Authorized"),
  });
});

test("hybrid keys and opaque arguments work from the command line", () => {
  const issuing =
    "capgate keygen pq.pem --algorithm hybrid > pq.pub && capgate issue --key pq.pem --subject agent.pub --grant fs/w --path-prefix /a";
  const check = `capgate check - --trust pq.pub --server fs --tool w --args '{"path":"/a","text":"x/y"}' --options '{"cryptoFloor":"pq_required"}'`;
  expect(sh(`${issuing} | ${check} --opaque fs/w:text`).status).toBe(3);
});

test("files as people save them give what clean ones do", () => {
  const asSaved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`;
  const upper = (text) => text.replace(/[\da-f]{64,}/g, (hex) => hex.toUpperCase());
  write("scope.json", asSaved(JSON.stringify(scope, null, 2)));
  write("saved.pem", asSaved(read("issuer.pem")));
  write("saved.pub", asSaved(upper(read("issuer.pub"))));
  const token = sh(
    `capgate issue --key saved.pem --subject ${read("agent.pub").trim()} --scope scope.json --ttl 1h`,
  ).stdout;
  expect(JSON.parse(token).scope).toEqual(scope);
  const at = `--json --at ${JSON.parse(token).issued_at}`;
  const saved = sh(
    checking("/a", at, "-").replace("issuer.pub", "saved.pub"),
    asSaved(upper(JSON.stringify(JSON.parse(token), null, "\t"))),
  );
  expect(saved).toEqual({ ...sh(checking("/a", at, "-"), token), status: 3 });
});

test("a file of calls is checked line by line, and no line is lost", () => {
  const line = (path) =>
    JSON.stringify({ server_id: "fs", tool_name: "read_file", arguments: { path } });
  const run = (calls, more = "") =>
    sh(`capgate check token.json --trust issuer.pub --calls - ${more}`, calls);
  const mixed = run(`\ufeff${line("/workspace/é")}\r\n\r\n${line("/etc")}`, "--json");
  expect(mixed.status).toBe(1);
  expect(
    mixed.stdout
      .trim()
      .split("\n")
      .map((each) => JSON.parse(each)),
  ).toMatchObject([
    { line: 1, code: "capability_only" },
    { line: 3, code: "out_of_scope" },
  ]);
  expect(run(`${line("/workspace/é")}\n`.repeat(5000), "--expect pending_approval")).toMatchObject({
    status: 0,
    stdout: "  pending_approval  5000\n",
  });
  const damaged = run(`{"a"}\n${line("/etc")}\n`, "--expect deny");
  expect(damaged).toMatchObject({
    status: 2,
    stdout: expect.stringContaining("line 2: deny"),
    stderr: expect.stringContaining('line 1: expected ":" at column 5'),
  });
  expect(run("\n", "--expect deny").status).toBe(2);
});

test("what a token says cannot drive the terminal", () => {
  const hostile = "\u001b[2J\u009b\u202e\n";
  write(
    "hostile.json",
    canonical(
      mint({
        id: hostile,
        scope: { grants: [grant([constraint("path_prefix", hostile)], { tool_name: "*" })] },
      }),
    ),
  );
  const check = `capgate check hostile.json --trust ${issuer.hex} --server s --tool '${hostile}'`;
  const { stdout } = sh(`capgate inspect hostile.json; ${check}; ${check} --json`);
  expect(stdout).toContain("\\u001b[2J\\u009b\\u202e");
  expect(stdout).not.toMatch(/[\u001b\u009b\u202e]/);
});

const ISSUE = "capgate issue --key issuer.pem --subject agent.pub";

test.each([
  [
    `${ISSUE} --scope bad.json`,
    '{\n  "grants": [,]\n}',
    "bad.json: expected a value at line 2, column 14",
  ],
  [
    `${ISSUE} --scope bad.json`,
    '{"grants":[{"server_id":"s","tool_name":"t"}]}',
    "bad.json: missing array at /grants/0/operations",
  ],
  [`${ISSUE} --scope bad.json`, Buffer.from("{}", "utf16le"), "bad.json: it is not UTF-8"],
  ["capgate inspect bad.json", '{"id":1}', "bad.json: missing exact integer"],
  [`${ISSUE} --scope missing.json`, "", "missing.json: no such file or directory"],
  [
    `${ISSUE} --scope bad.json --path-prefix /a`,
    "{}",
    "option '--scope <file>' cannot be used with option '--path-prefix <path>'",
  ],
  [`${ISSUE} --grant s/t --ttl soon`, "", "--ttl takes a duration"],
  [`${ISSUE} --grant s/t --ttl 1h --ttl 2h`, "", "--ttl is given twice"],
  [`${ISSUE} --grant s/t --bogus`, "", "--bogus"],
  [checking("/a").replace("issuer.pub", "issuer.pem"), "", "issuer.pem: this is a private key"],
  [checking('"'), "", "--args: "],
  ["capgate check token.json --server s --tool t", "", "--trust is required"],
  [
    checking("/a", "--expect deny", "bad.json"),
    "",
    "bad.json: invalid capability token: it is empty",
  ],
  [checking("/a", "--expect deny --parent bad.json"), "{", "bad.json: parent capability rejected"],
  [checking("/a", "--at 2027-02-31T00:00:00Z"), "", "--at takes"],
  [
    "capgate issue --key issuer.pub --subject agent.pub --grant s/t",
    "",
    "issuer.pub: this looks like a public key",
  ],
  [
    `${ISSUE} --grant s/t --domain a.test --domain b.test`,
    "",
    '--domain: no call can meet both "a.test" and "b.test"',
  ],
  ["capgate", "", "expected one of the commands"],
])("`%s` is misuse, and says why", (command, content, cause) => {
  write("bad.json", content);
  expect(sh(command)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining(cause),
  });
});

test("a key or a token pasted as an argument is refused, and not repeated", () => {
  const secrets = [
    read("issuer.pem").split("\n")[1],
    "ab".repeat(32),
    JSON.parse(read("token.json")).signature,
  ];
  const commands = [
    'issue --key "$(cat issuer.pem)"',
    'issue --key="$(cat issuer.pem)"',
    'inspect "$(cat issuer.pem)"',
    `issue --key ${secrets[0]}`,
    `issue --key ${secrets[1]}`,
    'inspect "$(cat token.json)"',
  ];
  for (const command of commands) {
    // With all that `issue` requires, so that it gets as far as the key.
    const rest = command.startsWith("issue") ? "--subject agent.pub --grant s/t" : "";
    const { status, stderr } = sh(`capgate ${command} ${rest}`);
    expect(status, command).toBe(2);
    for (const secret of secrets) expect(stderr, command).not.toContain(secret);
  }
});

test("--version is the package's", () => {
  const { version } = JSON.parse(readFileSync("package.json"));
  expect(sh("capgate --version").stdout).toBe(`${version}\n`);
});

test("an empty key file is called empty", () => {
  write("empty.pub", "");
  expect(sh("capgate issue --key issuer.pem --subject empty.pub --grant a/b").stderr).toBe(
    "capgate: empty.pub: it is empty\n",
  );
});
