// What a rule passes is handed to the reader that a tool would use. Each test also counts its passes,
// since a rule that refused everything would meet the property.

import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { BlockList, isIP, SocketAddress } from "node:net";
import { tmpdir } from "node:os";
import { join, posix, win32 } from "node:path";
import { unescape as decode } from "node:querystring";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { ruleTest, wordsOfCommand } from "./try-rule.ts";

const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 2027, numRuns });
const oneOf = (values) => fc.constantFrom(...values);
const mostly = (usual, odd, weight = 5) =>
  fc.oneof({ arbitrary: oneOf(usual), weight }, oneOf(odd));
const glued = (...parts) => fc.tuple(...parts).map((all) => all.join(""));
const run = (part, maxLength, separator = "", minLength = 0) =>
  fc.array(part, { minLength, maxLength }).map((all) => all.join(separator));

/** Those that pass, which must be neither too few nor nearly all. */
function passing(cases, holds) {
  const passed = cases.filter((each) => holds(each));
  expect(passed.length / cases.length).toBeGreaterThan(0.15);
  expect(passed.length / cases.length).toBeLessThan(0.9);
  return passed;
}

function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "capgate-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test.each([
  ["/srv/work", posix, "/", "/srv/work"],
  [".", posix, "/srv/work", "a"],
  ["docs", posix, "/srv", "./docs"],
  ["C:\\srv\\work", win32, "D:\\", "c:/SRV\\work"],
  ["\\\\nas\\share\\work", win32, "D:\\", "//nas/share/work"],
  [".\\", win32, "C:\\srv\\work", "a"],
  ["docs\\api", win32, "C:\\srv", ".\\Docs/api"],
])("whatever passes under %s stays inside by node:path", (under, system, here, alike) => {
  const start = mostly(
    [`${under}/`, `${alike}/`],
    ["", "/", "\\", "//", "C:", "c%3a/", "%2f", under, `/${under}`],
  );
  const piece = mostly(
    ["a", "work", "/", "/", ".", "%41"],
    ["..", "/../", "\\", "%2e", "%2E%2e", "%252e", "%2f", "%5c", " ", ":", "．", "／", "%"],
  );
  for (const path of passing(sample(glued(start, run(piece, 7)), 3000), ruleTest({ under })))
    for (const reading of [path, decode(path), decode(decode(path)), path.normalize("NFKC")]) {
      const way = system.relative(system.resolve(here, under), system.resolve(here, reading));
      expect(system.isAbsolute(way) || way.split(system.sep)[0] === "..", path).toBe(false);
    }
});

test.each([
  ["https://api.example.com/v1", "https:", /^api\.example\.com\.?$/, /^$/, "/v1"],
  ["https://*.example.com:8443", "https:", /^.+\.example\.com\.?$/, /^8443$/, ""],
  ["ws://*:*/v1", "ws:", /\.[a-z]+\.?$/, /^\d*$/, "/v1"],
  ["http://192.0.2.1/v1", "http:", /^192\.0\.2\.1$/, /^$/, "/v1"],
  ["http://[2001:db8::1]:8443", "http:", /^\[2001:db8::1\]$/, /^8443$/, ""],
  ["s3://bucket/v1", "s3:", /^bucket\.?$/i, /^$/, "/v1"],
  ["file:///v1", "file:", /^$/, /^$/, "/v1"],
])("whatever passes as %s has those parts by URL", (url, protocol, hostname, port, prefix) => {
  const [, scheme, host, written = ""] = /^(\w+):\/\/(\[.*\]|[^:/]*)(:[^/]+)?/.exec(url);
  const odd = [
    "@",
    "\\",
    "#",
    "?",
    ":",
    ".",
    "/",
    "%2e",
    "%40",
    "\t",
    "。",
    "evil.test",
    "@evil.test",
    "0x1",
    ":80",
  ];
  const noise = mostly([""], odd, 9);
  const value = glued(
    mostly(
      [`${scheme}://`, `${scheme.toUpperCase()}://`],
      ["ftp://", `${scheme}:/`, `${scheme}:\\\\`],
      9,
    ),
    noise,
    oneOf([host.replace("*", "a.b"), host.replace("*", "a-1.co").toUpperCase()]),
    noise,
    mostly([written.replace("*", "81")], ["", ":443", ":08443", ":99999"]),
    noise,
    mostly(["/v1/"], ["", "/v1", "/V1/", "//v1/", "/v2/"]),
    run(mostly(["a", "/", ".", "é"], [...odd, "..", "/../", "%2E%2e", "C|"]), 5),
  );
  for (const text of passing(sample(value, 2000), ruleTest({ url }))) {
    const read = new URL(text);
    expect(read, text).toMatchObject({
      protocol,
      username: "",
      password: "",
      hostname: expect.stringMatching(hostname),
      port: expect.stringMatching(port),
    });
    expect(`${read.pathname}/`.startsWith(`${prefix}/`), text).toBe(true);
  }
});

test.each([
  [4, ["192.0.2.0", 24], ["192.0.0.0", 23], ["128.0.0.0", 1], ["0.0.0.0", 0]],
  [6, ["2001:db8::", 32], ["2000::", 3], ["::", 1], ["::", 0]],
])(
  "whatever passes as an IPv%i host is just what node:net has in the range",
  (version, ...ranges) => {
    const family = `ipv${version}`;
    const octets = run(
      mostly(["0", "1", "2", "192", "255"], ["256", "02", "", "0x1", "1.1"], 15),
      2,
      ".",
      2,
    );
    const v4 = glued(oneOf(["192.0.", "192.0.2.", "192.0.", "127.0."]), octets).map((text) =>
      text.replace(/^(192\.0\.2\.\d+)\..*/, "$1"),
    );
    const groups = run(
      mostly(["0", "1", "0DB8", "ffff"], ["", "00001", "g", "192.0.2.1"], 12),
      6,
      ":",
    );
    const v6 = glued(oneOf(["2001:db8::", "2001:0DB8:0:0:", "2001:db8::", "::", "fe80::"]), groups);
    const hosts = sample(fc.oneof({ arbitrary: version === 4 ? v4 : v6, weight: 6 }, v4, v6), 3000);
    const isMapped = (address) => /^::ffff:[\d.]+$/.test(address) && address.includes(".");
    for (const [network, length] of ranges) {
      const list = new BlockList();
      list.addSubnet(network, length, family);
      const isInside = (address) =>
        isIP(address) === version &&
        list.check(address, family) &&
        !isMapped(new SocketAddress({ address, family }).address);
      expect(passing(hosts, ruleTest({ host: `${network}/${length}` }))).toEqual(
        hosts.filter(isInside),
      );
    }
  },
);

/** Each list of patterns is the `.gitignore` of a folder of its own, so that git is started once. */
function judgedByGit(lists, paths) {
  const cwd = newFolder();
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  execFileSync("git", ["init", "--quiet"], { cwd, env });
  const cases = lists.flatMap((except, index) => {
    mkdirSync(join(cwd, `${index}`));
    writeFileSync(join(cwd, `${index}/.gitignore`), except.join("\n"));
    const holds = ruleTest({ under: "/w", except });
    return paths.map((path) => ({
      except,
      path,
      inTree: `${index}/${path}`,
      passes: holds(`/w/${path}`),
    }));
  });
  const input = cases.map(({ inTree }) => inTree).join("\0");
  const command = ["-c", "core.ignoreCase=false", "check-ignore", "--no-index", "--stdin", "-z"];
  const ignored = new Set(
    execFileSync("git", command, { cwd, env, input, encoding: "utf8" }).split("\0"),
  );
  return cases.map((each) => ({ ...each, isIgnored: ignored.has(each.inTree) }));
}

const ignoreLists = (names, end) =>
  sample(
    fc.array(
      glued(
        oneOf(["", "", "!"]),
        oneOf(["", "", "/"]),
        run(oneOf([...names, "*", "**", "***", "a*", "*b", "*.*"]), 3, "/", 1),
        end,
      ),
      { minLength: 1, maxLength: 4 },
    ),
    300,
  );

test("whatever passes except is just what git does not ignore, in plain lower case", () => {
  const names = ["a", "b", "ab", "a.b", ".a"];
  const cases = judgedByGit(
    ignoreLists(names, oneOf(["", "", " "])),
    sample(run(oneOf(names), 4, "/", 1), 40),
  );
  passing(cases, ({ passes }) => passes);
  expect(cases.filter(({ passes, isIgnored }) => passes === isIgnored)).toEqual([]);
});

test("whatever passes except is not ignored by git, in any spelling", () => {
  const names = ["a", "A", "b", "é", "e\u0301", "ß", "a.", "a:b", "a b", "%61", "ａ"];
  const cases = judgedByGit(
    ignoreLists(names, oneOf(["", "", "/", " "])),
    sample(run(oneOf(names), 4, "/", 1), 40),
  );
  expect(passing(cases, ({ passes }) => passes).filter(({ isIgnored }) => isIgnored)).toEqual([]);
});

test.each(["sh", "bash"])("whatever passes as a command is split so by %s", (shell) => {
  const inQuotes = run(oneOf([..."ab  *~#;|&(){}<>=é\t$!\\\"'"]), 3);
  const part = fc.oneof(
    { arbitrary: oneOf([..."ab1é_@%+=:,./-   ", "a~", "1^"]), weight: 14 },
    { arbitrary: inQuotes.map((text) => `'${text}'`), weight: 2 },
    { arbitrary: inQuotes.map((text) => `"${text}"`), weight: 2 },
    oneOf([..."~^*?#\\\t", "$a", "{a,b}"]),
  );
  const lines = passing(sample(run(part, 8), 2000), (line) => wordsOfCommand(line));
  const input = lines.map((line) => `printf '%s\\0' start ${line}\necho\n`).join("");
  const cwd = newFolder();
  // For a glob to find.
  writeFileSync(join(cwd, "a"), "");
  const printed = execFileSync(shell, { cwd, input, encoding: "utf8" }).split("\0\n").slice(0, -1);
  expect(printed.map((words) => words.split("\0").slice(1))).toEqual(
    lines.map((line) => wordsOfCommand(line)),
  );
});

test("whatever passes like or not_like is just what a regular expression finds", () => {
  const pieces = fc.array(oneOf(["a", "a", "b", "ab", "/", "*", "*", "**"]), { maxLength: 7 });
  const filling = run(oneOf([..."aaabb/\n"]), 3);
  const cases = sample(
    fc.tuple(pieces, fc.array(filling, { minLength: 8, maxLength: 8 })),
    10_000,
  ).map(([all, fillings]) => ({
    pattern: all.join(""),
    text: all
      .map((piece, at) => (piece.includes("*") || fillings[at] === "b" ? fillings[at] : piece))
      .join(""),
  }));
  const fits = (pattern, text, star) =>
    new RegExp(`^${pattern.replace(/\*+/g, (stars) => (stars === "*" ? star : "[^]*"))}$`).test(
      text,
    );
  expect(passing(cases, ({ pattern, text }) => ruleTest({ like: pattern })(text))).toEqual(
    cases.filter(({ pattern, text }) => fits(pattern, text, "[^/\\n]*")),
  );
  expect(passing(cases, ({ pattern, text }) => !ruleTest({ not_like: pattern })(text))).toEqual(
    cases.filter(({ pattern, text }) => fits(pattern, text.trim(), "[^]*")),
  );
});

test("whatever passes min and max is just what whole-number arithmetic has in the range", () => {
  const PLACES = 400;
  /** In units of 10^-400. */
  const exact = (number) => {
    const [, whole, fraction = "", exponent = 0] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/.exec(number);
    return BigInt(whole + fraction) * 10n ** BigInt(PLACES - fraction.length + Number(exponent));
  };
  const written = (units) => {
    const digits = String(units < 0n ? -units : units).padStart(PLACES + 1, "0");
    return `${units < 0n ? "-" : ""}${digits.slice(0, -PLACES)}.${digits.slice(-PLACES)}`.replace(
      /\.?0+$/,
      "",
    );
  };
  const number = fc.oneof(
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.integer().map((cents) => cents / 100),
    fc.bigInt(-(2n ** 63n), 2n ** 64n - 1n),
    oneOf([0, 2 ** 53, 2n ** 53n + 1n, 1e21, 1e-7]),
  );
  const nudge = oneOf([0n, 1n, -1n, exact(1), exact(-1), exact(1e-20), exact(-1e-20)]);
  const cases = sample(fc.tuple(number, number, number, nudge), 1500).flatMap(
    ([one, two, other, by]) => {
      const [min, max] = exact(one) < exact(two) ? [one, two] : [two, one];
      return [other, Number(one), written(exact(one) + by)].map((value) => ({ min, max, value }));
    },
  );
  expect(passing(cases, ({ min, max, value }) => ruleTest({ min, max })(value))).toEqual(
    cases.filter(({ min, max, value }) => exact(min) <= exact(value) && exact(value) <= exact(max)),
  );
});

/** As `smtplib` finds them. */
const PYTHON_RECIPIENTS = `
import email.utils, json, sys
read = lambda text: [address for name, address in email.utils.getaddresses([text])]
json.dump([read(text) for text in json.load(sys.stdin)], sys.stdout)`;

test.skipIf(spawnSync("python3", ["--version"]).status !== 0)(
  "whatever passes email has only those recipients by Python's parser",
  () => {
    const odd = [
      ...'"<>@,;:()[]\\.%! ',
      "b@evil.test",
      "<b@evil.test>",
      "=?utf-8?q?b=40evil.test?=",
    ];
    const noise = mostly([""], odd, 12);
    const address = glued(
      oneOf(["a", "A.b", "o'c+d"]),
      noise,
      mostly(["@corp.test"], ["@evil.test"], 12),
      noise,
    );
    const name = run(mostly(["Ann", " ", "é", "B."], odd), 3);
    const recipient = fc.oneof(
      address,
      glued(name, oneOf(["<", " <"]), address, oneOf([">"]), noise),
      glued(oneOf(['"']), name, oneOf(['" <']), address, oneOf([">"])),
    );
    const values = passing(
      sample(run(recipient, 3, ", ", 1), 3000),
      ruleTest({ email: "*@corp.test" }),
    );
    // Outlook takes a semicolon between recipients, and Python does not.
    const input = JSON.stringify(values.map((value) => value.replaceAll(";", ",")));
    const found = JSON.parse(execFileSync("python3", ["-c", PYTHON_RECIPIENTS], { input }));
    // Python gives an empty address for what it cannot read, and mail goes nowhere then.
    const astray = values.filter((_, at) =>
      found[at].some((each) => !/@corp\.test\.?$|^$/.test(each)),
    );
    expect(astray).toEqual([]);
    expect(found.filter((all) => all.includes("")).length).toBeLessThan(values.length / 5);
  },
);
