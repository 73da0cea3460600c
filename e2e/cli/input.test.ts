// The command line on files and flags as people really write them.

import { signReceipt } from "capgate";
import { beforeAll, describe, expect, test } from "vitest";
import { commandLine } from "../support/command-line.ts";
import { RECEIPT_TERMS } from "../support/receipts.ts";
import { agent, canonical, constraint, delegable, mintParent } from "../support/tokens.ts";

const { sh, read, write } = commandLine();
const ISSUE = "capgate issue --key issuer.pem --subject agent.pub";
const CHECK = "capgate check token.json --trust issuer.pub";
const line = (path, expect) =>
  JSON.stringify({ server_id: "s", tool_name: "t", arguments: { path }, expect });

beforeAll(async () => {
  write("agent.pem", agent.privateKey.export({ type: "pkcs8", format: "pem" }));
  write("agent.pub", agent.hex);
  sh("capgate keygen issuer.pem > issuer.pub");
  sh(`${ISSUE} --grant s/t --path-prefix /é😀 --delegable > token.json`);
  write("scope.json", JSON.stringify(JSON.parse(read("token.json")).scope, null, 2));
  write("args.json", '{"path":"/é😀/a"}');
  // Longer than one read, so that characters straddle the pieces.
  write("calls.jsonl", `${line("/é😀/😀😀😀")}\n`.repeat(3000));
  sh(`${CHECK} --server s --tool t --args @args.json --include-inputs > diagnostic.json`);
  write("receipt.json", canonical(await signReceipt(RECEIPT_TERMS, { key: read("issuer.pem") })));
});

const utf16 = (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");

describe.each([
  ["little-endian", utf16],
  ["big-endian", (text) => utf16(text).swap16()],
])("UTF-16, %s", (_, encode) => {
  test.each([
    "capgate inspect token.json",
    "capgate inspect issuer.pem",
    `${CHECK} --server s --tool t --args @args.json --agent agent.pub --expect pending_approval`,
    `${CHECK} --calls calls.jsonl --expect pending_approval`,
    `${CHECK} --calls - --expect pending_approval < calls.jsonl`,
    `${ISSUE} --scope scope.json | capgate inspect - | grep -A1 grant`,
    "capgate delegate token.json --key agent.pem --issuer-key issuer.pem --subject agent.pub --scope - < scope.json | capgate inspect - | grep -A1 grant",
    "capgate replay diagnostic.json",
    "capgate verify-receipt receipt.json --trust issuer.pub",
  ])("gives what UTF-8 does: %s", (command) => {
    const inUtf16 = command.replace(/\w+\.(jsonl?|pem|pub)/g, (name) => {
      write(`wide-${name}`, encode(read(name)));
      return `wide-${name}`;
    });
    expect(sh(inUtf16)).toEqual({ ...sh(command), status: 0 });
  });
});

test("a byte-order mark may reach a pipe in halves", () => {
  write("wide.json", utf16(read("token.json")));
  const halves = "(head -c 1 wide.json; sleep 1; tail -c +2 wide.json)";
  expect(sh(`${halves} | capgate inspect -`)).toEqual(sh("capgate inspect token.json"));
});

test.each([
  ["UTF-16 with no mark", Buffer.from("{}", "utf16le")],
  ["UTF-16 that is cut short", utf16("{}").subarray(0, -1)],
  ["UTF-32", Buffer.from("fffe00007b0000007d000000", "hex")],
  ["Latin-1", Buffer.from('"é"', "latin1")],
])("%s is refused for its encoding", (_, bytes) => {
  expect(sh("capgate inspect -", bytes)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("standard input: it is not UTF-8"),
  });
});

test("a private key is read from a JSON string, with its line ends written out", () => {
  write("escaped.pem", JSON.stringify(read("issuer.pem").replaceAll("\n", "\r\n")));
  expect(sh("capgate inspect escaped.pem").stdout).toBe(read("issuer.pub"));
});

describe("--calls", () => {
  const run = (lines, more = "") => sh(`${CHECK} --calls - ${more}`, lines.join("\n"));
  const [inside, outside] = ["/é😀/a", "/etc"];
  const calls = [JSON.parse(line(inside)), JSON.parse(line(outside))];

  test.each([
    JSON.stringify(calls),
    JSON.stringify(calls, null, 2),
    JSON.stringify(calls[0], null, 2),
  ])("asks once for one call to a line (%#)", (text) => {
    expect(run([text])).toEqual({
      status: 2,
      stdout: "",
      stderr:
        "capgate: standard input, line 1: give one call to a line, with no array around them\n",
    });
  });

  test.each([
    [[line(inside, "pending_approval"), line(outside, "deny")], "", 0],
    [[line(inside, "deny")], "", 1],
    [[line(outside, "pending_approval")], "", 1],
    [[line(inside), line(outside, "deny")], "--expect pending_approval", 0],
    [[line(inside), line(inside, "deny")], "--expect pending_approval", 1],
    [[line(inside), line(outside, "deny")], "", 3],
    [[line(outside), line(outside, "deny")], "", 1],
    [[line(inside, "allow")], "", 2],
    [[line(inside, "deny").replace("expect", "expected")], "", 2],
  ])("holds a line to its own expect: %j %s exits with %i", (lines, more, status) => {
    expect(run(lines, more).status).toBe(status);
  });

  test("names the line that missed", () => {
    const lines = [line(outside, "deny"), line(inside, "deny")];
    expect(run(lines).stdout).toMatch(
      /line 2: expected deny, got pending_approval\n.*not as expected +1/s,
    );
    expect(run(lines, "--json").stdout).toContain(
      '{"line":2,"expect":"deny","verdict":"pending_approval"',
    );
  });

  test("an empty token cannot pass lines that expect a deny", () => {
    write("empty.json", "");
    const command = "capgate check empty.json --trust issuer.pub --calls -";
    expect(sh(command, line(outside, "deny")).status).toBe(2);
  });

  test.each(["\r", "\r\n"])("reads lines that end in %j as those that end in LF", (end) => {
    // The first line's end starts at the last byte of the first read.
    const lines = [line("/etc").padEnd(65_535), line(inside), "", line(outside), '{"a"}', ""];
    const [expected, actual] = ["\n", end].map((each) => {
      write("ends.jsonl", lines.join(each));
      return sh(`${CHECK} --calls ends.jsonl`);
    });
    expect(expected.stdout).toMatch(/^line 1: deny.*\nline 4: deny/);
    expect(actual).toEqual(expected);
  });

  test("reads files that were joined with their byte-order marks", () => {
    expect(run([`\ufeff${line(inside)}`, `\ufeff${line(inside)}`]).status).toBe(3);
  });
});

describe.each([
  ISSUE,
  "capgate delegate token.json --key agent.pem --issuer-key issuer.pem --subject agent.pub",
])("%s", (command) => {
  test.each([
    ['--grant s/t --path-prefix ""', "--path-prefix: an empty path_prefix"],
    ["--grant s/t --path-prefix /a --path-prefix /b", "--path-prefix: no call can meet both"],
    ["--grant s/t --domain https://a.test", "--domain: this domain_exact matches nothing"],
    ["--grant s/read,s/write", "repeat it for each"],
    ["--grant 's/read_*'", '--grant: "read_*" is no pattern'],
    ["--scope -", "standard input: null would set no limit"],
  ])("names the place of the mistake in %s", (flags, cause) => {
    const scope =
      '{"grants":[{"server_id":"s","tool_name":"t","operations":["invoke"],"max_invocations":null}]}';
    expect(sh(`${command} ${flags}`, scope)).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
  });
});

test("delegate repeats a parent's empty prefix", () => {
  const scope = { grants: [delegable([constraint("path_prefix", "")])] };
  write("parent.json", canonical(mintParent({ scope })));
  const command =
    "capgate delegate parent.json --key agent.pem --issuer-key issuer.pem --subject agent.pub";
  expect(sh(`${command} --grant s/t --path-prefix "" --path-prefix docs`).status).toBe(0);
  expect(sh(`${command} --scope -`, canonical(scope)).status).toBe(0);
});

test("a hybrid issuer needs no option, to check or to replay", () => {
  sh("capgate keygen pq.pem --algorithm hybrid > pq.pub");
  const { status, stdout } = sh(
    "capgate issue --key pq.pem --subject agent.pub --grant s/t | capgate check - --trust pq.pub --server s --tool t --include-inputs",
  );
  expect(status).toBe(3);
  expect(sh("capgate replay -", stdout).status).toBe(0);
  // A diagnostic is replayed under the floor that it was made with.
  const classical = sh("capgate replay -", stdout.replace("allow_hybrid", "allow_classical"));
  expect(classical.stdout).toContain('is now "crypto_floor_rejected"');
});

describe.each([
  ["comment", (json) => `// Made by hand.\n${json}`],
  ["comment", (json) => json.replace("{", "{ /* Made by hand. */")],
  ["trailing comma", (json) => json.replace(/}\s*$/, ",}")],
])("a %s in JSON is named (%#)", (cause, edit) => {
  const jwk = JSON.stringify(agent.privateKey.export({ format: "jwk" }));
  test.each([
    [`${ISSUE} --scope -`, () => read("scope.json")],
    [`${CHECK} --server s --tool t --args -`, () => read("args.json")],
    [`${CHECK} --server s --tool t --options -`, () => '{"peer":null}'],
    [`${CHECK} --calls -`, () => line("/a")],
    ["capgate check - --trust issuer.pub --server s --tool t", () => read("token.json")],
    ["capgate check token.json --trust - --server s --tool t", () => jwk],
    ["capgate issue --key - --subject agent.pub --grant s/t", () => jwk],
    ["capgate inspect -", () => read("token.json")],
    ["capgate replay -", () => read("diagnostic.json")],
    ["capgate verify-receipt - --trust issuer.pub", () => read("receipt.json")],
  ])("by %s", (command, json) => {
    expect(sh(command, edit(json())).stderr).toContain(cause);
  });
});
