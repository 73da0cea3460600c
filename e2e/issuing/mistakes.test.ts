// Grants that would not work as they read are refused before they are signed.

import { createKernel, createSigner, delegate, issue } from "capgate";
import { expect, test } from "vitest";
import {
  agent,
  call,
  constraint,
  delegable,
  grant,
  delegate as helper,
  issuer,
  mintParent,
} from "../support/tokens.ts";

const [issuerKey, agentKey] = await Promise.all(
  [issuer, agent].map(({ privateKey }) => createSigner(privateKey.export({ format: "jwk" }))),
);
const kernel = createKernel({ trustedIssuers: [issuer.hex] });
const everything = mintParent({
  scope: {
    grants: [
      grant([], { server_id: "*", tool_name: "*", operations: ["invoke", "read", "delegate"] }),
    ],
    resource_grants: [{ uri_pattern: "*", operations: ["read", "get", "delegate"] }],
    prompt_grants: [{ prompt_name: "*", operations: ["read", "get", "delegate"] }],
  },
});
const issued = (scope) => issue({ key: issuerKey, subject: agent.hex, scope });
const delegated = (scope, more) =>
  delegate({ parent: everything, key: agentKey, issuerKey, subject: helper.hex, scope, ...more });

const [prefix, exact, glob, custom, audience] = [
  "path_prefix",
  "domain_exact",
  "domain_glob",
  "custom",
  "audience_allowlist",
].map((type) => (value) => constraint(type, value));

async function expectRefused(scope, cause, pointer) {
  for (const sign of [issued, delegated]) {
    const { message } = await sign(scope).catch((error) => error);
    expect(message).toContain(cause);
    expect(message).toMatch(new RegExp(`^scope: .* at ${pointer}$`));
  }
}

test.each([
  [[prefix("")], "covers every relative path"],
  [[prefix("/**")], "takes no star"],
  [[prefix("/a/*.txt")], "takes no star"],
  [[prefix("/a ")], "white space"],
  [[prefix("/a\r")], "no path can be under"],
  [[prefix("../a")], "no path can be under"],
  [[prefix("file:///a")], "no path can be under"],
  [[prefix("https://a.test/v1")], "does not read URLs"],
  [[exact(".a.test")], "covers no subdomain"],
  [[prefix("/a"), prefix("/b")], 'both "/a" and "/b"'],
  [[prefix("/a"), prefix("/ab")], 'both "/a" and "/ab"'],
  [[prefix("/a"), prefix("a")], 'both "/a" and "a"'],
  [[prefix("/a/b"), prefix("/a"), prefix("/a/c")], 'both "/a/b" and "/a/c"'],
  ...[
    "https://a.test",
    "a.test:443",
    "a.test/v1",
    "me@a.test",
    "",
    "*.a.test",
    "intranet",
    "é.test",
    "a.test,b.test",
  ].map((host) => [[exact(host)], "no scheme, port or path"]),
  ...["https://*.a.test", "*.a.test:443", "*.a.test/*", " *.a.test", ""].map((host) => [
    [glob(host)],
    "no scheme, port or path",
  ]),
  [[exact("a.test"), exact("b.test")], "no call can meet both"],
  [[glob("*.a.test"), exact("a.test")], "no call can meet both"],
  [[glob("*.a.test"), glob("*.b.test")], "no call can meet both"],
  [[custom(["", "v"])], "the name is empty"],
  [[custom(["mode", "read"]), custom(["mode", "list"])], "no call can meet both"],
  [[audience([])], "matches nothing"],
  [[audience(["a", "*@a.test"])], "takes whole names"],
  [[audience(["a", " b"])], "white space"],
  [[audience(["a"]), audience(["b"])], "no call can meet both"],
  [[constraint("column_denylist", ["id", " ssn"])], "white space"],
  [[constraint("regex_match", "")], "matches everything"],
])("the constraints %j are refused", (constraints, cause) =>
  expectRefused(
    { grants: [grant(), grant(constraints)] },
    cause,
    `/grants/1/constraints/${constraints.length - 1}`,
  ),
);

test.each([
  ["server_id", " fs ", "white space"],
  ["server_id", "", "the name is empty"],
  ["tool_name", "read_*", "only when it is alone"],
  ["operations", [], "without invoke"],
  ["operations", ["read"], "without invoke"],
  ["max_invocations", null, "would set no limit"],
  ["max_cost_per_invocation", null, "would set no limit"],
  ["max_total_cost", null, "would set no limit"],
  ["dpop_required", null, "would set no limit"],
  ["max_total_cost", { units: 1, currency: "" }, "the name is empty"],
])("a grant with %s of %j is refused", async (field, value, cause) => {
  const scope = { grants: [grant([], { [field]: value })] };
  await expectRefused(scope, cause, `/grants/0/${field}`);
  await expectRefused(JSON.stringify(scope), cause, `/grants/0/${field}`);
});

test.each([
  ["resource_grants", { uri_pattern: "file:///a/**", operations: ["read"] }, "uri_pattern", "star"],
  ["resource_grants", { uri_pattern: "a", operations: ["get"] }, "operations", "without read"],
  ["prompt_grants", { prompt_name: "", operations: ["get"] }, "prompt_name", "empty"],
  ["prompt_grants", { prompt_name: "a", operations: ["read"] }, "operations", "without get"],
])("%s refuses %j", (list, mistaken, field, cause) =>
  expectRefused({ [list]: [mistaken] }, cause, `/${list}/0/${field}`),
);

test("a share of null is refused", async () => {
  await expect(delegated({ grants: [grant()] }, { share: null })).rejects.toThrow("at /share");
});

test.each([
  [[prefix("/")], { path: "/a" }],
  [[prefix("."), prefix("./a/")], { path: "a/b" }],
  [[prefix("/a/b"), prefix("/a/"), prefix("/a/b")], { path: "/a/b/c" }],
  [[prefix("/srv/app/../data")], { path: "/srv/data/a" }],
  [[prefix("/My Files/é")], { path: "/My Files/é/a" }],
  [[prefix("C:\\work")], { path: "C:\\work\\a" }],
  [[prefix("C:\\work"), prefix("C:/work/a")], { path: "C:\\work/a/b" }],
  [[prefix("\\\\srv\\share"), prefix("\\\\srv\\share\\a")], { path: "\\\\srv\\share\\a\\b" }],
  [[prefix("~/notes")], { path: "~/notes/a" }],
  [[prefix("s3://bucket/a")], { path: "s3://bucket/a/b" }],
  [[exact("API.a.test."), exact("api.a.test"), glob("*.A.test")], { host: "api.a.test" }],
  [[exact("localhost"), glob("*")], { host: "localhost" }],
  [[exact("10.0.0.1"), glob("10.0.0.1")], { host: "10.0.0.1" }],
  [[glob("api-*.a.test"), glob("*-eu.a.test"), glob("*.a.test")], { host: "api-eu.a.test" }],
  [[custom(["a", "*"]), custom(["b", ""])], { a: "*", b: "" }],
  [[audience(["a", "b"]), audience(["b", "c"])], { to: "b" }],
])("the constraints %j mean something, and are signed", async (constraints, args) => {
  const token = await issued({ grants: [grant(constraints, { max_invocations: undefined })] });
  expect((await kernel.check(token, call(args))).code).toBe("capability_only");
});

test("a child may repeat its parent's mistakes, but add none", async () => {
  const fields = { server_id: " s ", tool_name: "t*" };
  const parent = mintParent({
    scope: { grants: [grant([], fields), delegable([prefix("")], fields)] },
  });
  const under = (path) =>
    delegated({ grants: [grant([prefix(path), prefix("")], fields)] }, { parent });
  const verdict = await kernel.check(
    await under("a"),
    call({ path: "a/b" }, { ...fields, parent }),
  );
  expect(verdict.code).toBe("capability_only");
  await expect(under("/a")).rejects.toThrow(/no call can meet both .* \/grants\/0\/constraints\/0/);
});
