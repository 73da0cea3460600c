// What a diagnostic without inputs repeats of the arguments.

import { createKernel } from "capgate";
import { expect, test } from "vitest";
import { call, constraint, grant, issuer, mintGrants, NOW } from "../support/tokens.ts";

const kernel = createKernel({ trustedIssuers: [issuer.hex], clock: () => NOW });
const underPrefix = mintGrants(grant([constraint("path_prefix", "/workspace")]));
const onDomain = mintGrants(grant([constraint("domain_exact", "api.example.com")]));

const SECRETS = [
  "postgres://app:SECRET/ss@db/x",
  "postgres://SECRET.user:pa/ss@db/x",
  "postgres://SECRET.user:1234/ss@db/x",
  "https://app:p@SECRET.word/x@db.test/",
  `https://SECRET.user/${"a".repeat(600)}@db.test/`,
  "https://a.test/#token=SECRET",
  "https://hooks.test/services/T0/B0/SECRET",
  "//hooks.test/services/SECRET",
  " https://hooks.test/SECRET",
  "https%3A%2F%2Fhooks.test/SECRET",
  "jdbc:sqlserver://db.test;password=SECRET",
  "sqlserver://db;password=a@SECRET.word",
  "Server=db.test;Password=a@SECRET.word/",
  "app:SECRET@db.test/x",
  "data:text/plain,SECRET",
  "pw = 'SECRET'; // x",
  "/login;jsessionid=SECRET",
  "/login?SECRET",
  "/a#SECRET",
  "/etc/a\nSECRET",
  '{"key":"SECRET/a"}',
];

test.each(SECRETS)("the secret in %j is never repeated, wherever it stands", async (text) => {
  let denied = 0;
  for (const [token, good] of [
    [underPrefix, { dir: "/workspace/a" }],
    [onDomain, { host: "api.example.com" }],
  ]) {
    const asValues = [
      "path",
      "file",
      "source",
      "src",
      "destination",
      "url",
      "endpoint",
      "other",
    ].map((key) => ({ [key]: text }));
    const asKeys = [1, "a/b", "/etc", "evil.test", new Date(0)].map((value) => ({ [text]: value }));
    for (const args of [...asValues, ...asKeys]) {
      const diagnostic = await kernel.explain(token, call({ ...good, ...args }));
      if (diagnostic.hint !== null) denied++;
      expect(JSON.stringify(diagnostic)).not.toMatch(/secret/i);
    }
  }
  expect(denied).toBeGreaterThan(10);
});

test.each([
  { source: "hooks.test/services/SECRET" },
  { source: "print('SECRET') // x" },
  { source: "/* SECRET */" },
  { source: "SECRET.SECRET.SECRET" },
  { destination: "K7MDENG/SECRET" },
  { link: "/reset/SECRET" },
  { file: `SECRET/${"A".repeat(600)}` },
])("what is not plainly a path is not repeated (%#)", async (args) => {
  const diagnostic = await kernel.explain(underPrefix, call({ path: "/workspace/a", ...args }));
  expect(diagnostic.verdict.code).toBe("out_of_scope");
  expect(JSON.stringify(diagnostic)).not.toMatch(/secret/i);
});

test.each([
  [underPrefix, { path: "/home/zoë/My Notes.txt" }, "/home/zoë/My Notes.txt"],
  [underPrefix, { path: "C:\\Users\\a" }, "C:\\Users\\a"],
  [underPrefix, { path: "\\\\srv\\share\\a" }, "\\\\srv\\share\\a"],
  [underPrefix, { source: "/data/my file" }, "/data/my file"],
  [underPrefix, { source: "src/main.ts" }, "src/main.ts"],
  [underPrefix, { target: "/etc/passwd" }, "/etc/passwd"],
  [underPrefix, { path: "https://u:p@hooks.test:8443/T0/B0?k=v" }, "https://hooks.test"],
  [onDomain, { url: "https://u:p@evil.test/a?k=v" }, "evil.test"],
  [onDomain, { url: "git@evil.test:a/b.git" }, "evil.test"],
  [onDomain, { host: "evil.test:8080" }, "evil.test"],
])("a plain path, or a URL's host, is given (%#)", async (token, args, read) =>
  expect((await kernel.explain(token, call(args))).grants[0].read).toBe(read),
);
