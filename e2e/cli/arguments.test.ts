// How the words of a command line are read, whichever the command.

import { beforeAll, expect, test } from "vitest";
import { commandLine } from "../support/command-line.ts";

const { sh, read, write } = commandLine();
const ISSUE = "capgate issue --key issuer.pem --subject issuer.pub --grant s/t";
const CHECK = "capgate check token.json --trust issuer.pub";

beforeAll(() => {
  sh(`capgate keygen issuer.pem > issuer.pub && ${ISSUE} > token.json`);
});

test.each([
  [`${ISSUE} --delegable --delegable`, "--delegable is given twice"],
  [`${ISSUE} --id=a --id a`, "--id is given twice"],
  ["capgate shell status --tenant a --tenant b", "--tenant is given twice"],
  [`${ISSUE} --id --delegable`, "--id needs a value"],
  [`${ISSUE} --id -5`, "--id needs a value"],
  [`${ISSUE} --path-prefix --delegable`, "--path-prefix needs a value"],
  [`${CHECK} --server s --tool --help`, "--tool needs a value"],
  [`${CHECK} --server s --tool --version`, "--tool needs a value"],
  [`${CHECK} --server s --tool t --version`, "unknown option '--version'"],
  [`${ISSUE} --id`, "option '--id <id>' argument missing"],
  [`${ISSUE} --no-delegable`, "unknown option '--no-delegable'"],
  [`${ISSUE} --delegable=false`, "unknown option '--delegable'"],
  [`${ISSUE} '--\u001b[2J\nx'`, "unknown option '--\\u001b[2J x'"],
  [`${ISSUE} extra`, "too many arguments; see capgate issue --help"],
  ["capgate keygen -5", "unknown option '-5'"],
  ["capgate inspect", "missing required argument 'file'"],
  ["capgate verify-receipt token.json", "required option '--trust <key|file|url>'"],
  [`${CHECK} --calls - --args {}`, "cannot be used with option '--args"],
  [`${CHECK} --server s`, "--tool is required"],
  ["capgate -V", "unknown option '-V'"],
  ["capgate bogus --help", "expected one of the commands keygen, issue"],
  [
    "capgate shell",
    "resume, submit, list, show, approve, reject, export, serve, init; see capgate shell",
  ],
  ["capgate shell bogus --help", "expected one of the commands status"],
])("%j is refused in one line", (command, cause) => {
  const { status, stdout, stderr } = sh(command, "");
  expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  expect(stderr).toMatch(/^capgate: .*\n$/);
  expect(stderr).toContain(cause);
});

test.each([
  ["--id=-5", "-5"],
  ["--id=--json", "--json"],
  ["--id -", "-"],
  ["--id a=b", "a=b"],
])("%s gives the value %s", (option, id) => {
  expect(JSON.parse(sh(`${ISSUE} ${option}`).stdout).id).toBe(id);
});

test("after --, a word that starts with a dash is a file", () => {
  write("-h", read("token.json"));
  expect(sh("capgate inspect -- -h")).toEqual({ ...sh("capgate inspect token.json"), status: 0 });
});

test.each([
  'capgate "$SECRET"',
  'capgate help "$SECRET"',
  'capgate shell "$SECRET"',
  'capgate shell status --key="$SECRET"',
  'capgate shell status -k"$SECRET"',
  'capgate shell status "$SECRET"',
  'capgate inspect token.json --json="$SECRET"',
  'capgate "$(cat issuer.pem)"',
  "capgate inspect $(cat issuer.pem)",
  `${ISSUE} --id "$(cat issuer.pem)"`,
])("%s does not repeat the secret", (command) => {
  const { status, stderr } = sh(`SECRET=swordfish; ${command}`);
  expect(status).toBe(2);
  expect(stderr).not.toContain("swordfish");
  expect(stderr).not.toContain(read("issuer.pem").split("\n")[1]);
});

test.each(["--help", "-h", "help", "help check", "shell -h", "shell submit --help", "issue -h"])(
  "capgate %s prints help with an example",
  (words) => {
    expect(sh(`capgate ${words}`)).toEqual({
      status: 0,
      stdout: expect.stringMatching(/^Usage: capgate .*\nExample:\n {2}capgate /s),
      stderr: "",
    });
  },
);

test("a token's own words do not make it a damaged file", () => {
  const words = "invalid capability token: ";
  sh(`${ISSUE} --id '${words}' --delegable > parent.json`);
  const delegate = "capgate delegate parent.json --key issuer.pem --issuer-key issuer.pem";
  sh(`${delegate} --subject issuer.pub --grant s/t > child.json`);
  const check = "capgate check child.json --trust issuer.pub --server s --tool t";
  expect(sh(`${check} --parent token.json --expect deny`)).toEqual({
    status: 0,
    stdout: expect.stringContaining(words),
    stderr: "",
  });
});
