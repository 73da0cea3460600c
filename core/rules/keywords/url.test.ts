import { expect, test } from "vitest";
import { CONTROLS, expectToSort, NOT_STRINGS } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("the scheme, the host and the port fit", () => {
  expectToSort(
    ruleTest({ url: "https://api.test" }),
    [
      "https://api.test",
      "HTTPS://API.test./",
      "https://api.test:443/a",
      "https://api.test:00443",
      "https://api.test?a#b",
    ],
    [
      "http://api.test",
      "http://api.test:443",
      "https://api.test:80",
      "https://api.test.evil.test",
      "https://x.api.test",
      "https://api.test:",
      "https://api.test:*",
      "https://1.2.3",
      ...NOT_STRINGS,
    ],
  );
  expectToSort(ruleTest({ url: [] }), [], ["https://api.test"]);
});

test.each([
  ["http", 80],
  ["https", 443],
  ["ws", 80],
  ["wss", 443],
  ["ftp", 21],
])("a missing port of %s is %i", (scheme, port) => {
  const origin = `${scheme}://a.test`;
  expectToSort(ruleTest({ url: `${origin}:${port}` }), [origin], [`${origin}:1`, `${origin}:0`]);
});

test("a port is compared by value", () => {
  expectToSort(
    ruleTest({ url: "http://a.test:8080" }),
    ["http://a.test:08080"],
    ["http://a.test:880", "http://a.test"],
  );
  expectToSort(
    ruleTest({ url: "db://a.test" }),
    ["db://a.test"],
    ["db://a.test:0", "db://a.test:80"],
  );
});

test("a star for the port is any that there is", () => {
  expectToSort(
    ruleTest({ url: ["http://localhost:*", "http://[::1]:*"] }),
    ["http://localhost", "http://localhost:65535/a", "http://[0:0::1]:3000"],
    [
      "http://localhost:65536",
      "http://localhost:*",
      "http://localhost:80a",
      "http://localhost:80@evil.test",
      "http://::1",
      "http://[::2]",
    ],
  );
});

test("only the plainest form passes", () => {
  const odd = [...CONTROLS, ..." \\\xa0\u1680\u2003\u202f\u205f\u3000", "\ud800"];
  expectToSort(
    ruleTest({ url: "https://a.test" }),
    ["https://a.test/é@b:c", "https://a.test#@evil.test"],
    [
      "https://u@a.test",
      "https://a.test@evil.test",
      "https:a.test",
      "https:/a.test",
      "https:///a.test",
      "//a.test",
      "a.test",
      "blob:https://a.test",
      "elsewhere.test/https://a.test",
      "https://%61.test",
      ...odd.map((each) => `https://a.test/?${each}`),
    ],
  );
});

test("the path starts with the pattern's segments as written, and does not climb", () => {
  for (const url of ["https://a.test/v1/items", "https://a.test/v1/items/"])
    expectToSort(
      (path) => ruleTest({ url })(`https://a.test${path}`),
      ["/v1/items", "/v1/items/", "/v1/items/7", "/v1/items?next=/../a", "/v1/items#/.."],
      [
        "",
        "/v1",
        "/v1/items2",
        "/v2/items",
        "/V1/items",
        "/v1/%69tems",
        "//v1/items",
        "?/v1/items",
        "/v1/items/..",
        "/v1/items/%2e%2E/a",
        "/v1/items/..;/a",
        "/v1/items/..?a",
      ],
    );
});

test("only web schemes have a query or a fragment", () => {
  const schemes = ["http", "https", "ws", "wss", "ftp", "s3", "git+https", "httpsx"];
  const holds = ruleTest({ url: schemes.map((scheme) => `${scheme}://a.test`) });
  expectToSort((scheme) => holds(`${scheme}://a.test/b`), schemes, []);
  for (const end of ["?host=evil.test", "#", "/b?"])
    expectToSort(
      (scheme) => holds(`${scheme}://a.test${end}`),
      schemes.slice(0, 4),
      schemes.slice(4),
    );
});

test("a file URL has no host, not even in its path", () => {
  expectToSort(
    ruleTest({ url: "file:///w" }),
    ["file:///w/a"],
    ["file://host/w/a", "file:///x", "file:/w"],
  );
  expectToSort(ruleTest({ url: "file:///" }), ["file:///a//b"], ["file:////server/share"]);
  expectToSort(ruleTest({ url: "https://a.test" }), ["https://a.test//b"], []);
});

test("a path of digits is a path, except straight after an address", () => {
  for (const url of [
    "https://a1.test/8",
    "https://1a/8",
    "https://a1/8",
    "http://192.0.2.1/v1",
    "http://192.0.2.1/2024",
    "http://[::1]/a/8",
  ])
    expect(ruleTest({ url })(url)).toBe(true);
});

test.each([
  "a.test",
  "https://",
  "https://a.test?b",
  "https://a.test#b",
  "https://a.test/*",
  "https://a.test/../b",
  "https://u@a.test",
  "https://a*.test",
  "http://192.0.2.0/24",
  "http://[2001:db8::]/32",
  "*://a.test",
  "https://a.test:70000",
])("%j is no pattern", (url) => expect(() => ruleTest({ url })).toThrow("at /value/url"));

test("a number after a port, or before a slash, is a path and no range", () => {
  expectToSort(
    ruleTest({ url: "http://127.0.0.1:8080/404" }),
    ["http://127.0.0.1:8080/404/a"],
    ["http://127.0.0.1:8080/"],
  );
  expectToSort(
    ruleTest({ url: "http://192.0.2.7/24/" }),
    ["http://192.0.2.7/24"],
    ["http://192.0.2.8/24"],
  );
});

test("only a pattern's own host can make a CIDR range", () => {
  const url = "https://archive.example/web/http://192.0.2.1/8";
  expect(ruleTest({ url })(url)).toBe(true);
});
