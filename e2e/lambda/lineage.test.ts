// Parents and children on Lambda: in the wrapper, the extension's records and the examples.

import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { createKernel, verifyReceipt } from "capgate";
import { createExtensionClient, withCapability } from "capgate/lambda";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { findOnPath } from "../support/install-chromium.ts";
import { startExtension } from "../support/lambda.ts";
import {
  agent,
  canonical,
  delegable,
  grant,
  issuer,
  keyNamed,
  mintChild,
  mintHeld,
  mintOwn,
  mintParent,
} from "../support/tokens.ts";
import { postEvaluate, variablesFor } from "../support/worker.ts";
import { FRONT_ENDS } from "./front-ends.ts";

const trust = { trustedIssuers: [issuer.hex] };
const recorder = keyNamed("recorder");
const tool = { server_id: "files", tool_name: "read" };
const call = { ...tool, arguments: { path: "a" } };

function family(id, limits) {
  const parent = mintParent({ id, scope: { grants: [delegable([], { ...tool, ...limits })] } });
  return {
    parent,
    child: mintChild(parent, { scope: { grants: [grant([], { ...tool, ...limits })] } }),
  };
}
const { parent, child } = family("parent");
/** The examples have revoked this id. */
const revoked = family("a-token-id");

const heldOf = (id, terms) =>
  mintHeld(mintOwn([delegable([], { ...tool, ...terms })], { id }), [grant([], tool)]);

function httpEvent(token, itsParent) {
  const headers = [["x-chio-capability", canonical(token)]];
  if (itsParent) headers.push(["x-chio-parent-capability", canonical(itsParent)]);
  return FRONT_ENDS["a Function URL"]({ method: "GET", url: "/read?path=a", headers });
}

let extension;
beforeAll(async () => {
  const CAPGATE_SIGNING_KEY = recorder.privateKey.export({ type: "pkcs8", format: "pem" });
  extension = await startExtension({ ...variablesFor(trust), CAPGATE_SIGNING_KEY });
});
afterAll(() => extension.stop());

describe.each([
  ["in process", () => trust],
  ["through the extension", () => ({ extension: { address: extension.address } })],
])("checking %s", (_, where) => {
  const routes = [{ method: "GET", path: "/read", ...tool }];
  const wrap = (enforces) =>
    withCapability(
      { ...where(), routes, enforces, authorize: () => true, log: false },
      (_event, { capgate }) => capgate.verdict.chain.map(({ capability_id }) => capability_id),
    );

  test("a parent runs only where possession_required is enforced", async () => {
    const direct = { capability: parent, ...call };
    for (const handler of [wrap(), wrap(["max_invocations"])]) {
      expect((await handler(httpEvent(parent), {})).statusCode).toBe(409);
      await expect(handler(direct, {})).rejects.toMatchObject({ status: 409 });
    }
    for (const event of [httpEvent(parent), direct])
      expect(await wrap(["possession_required"])(event, {})).toEqual(["parent"]);
  });

  test("its child runs, and the handler sees both", async () => {
    expect(await wrap()(httpEvent(child, parent), {})).toEqual(["parent", "child"]);
  });
});

describe("the extension", () => {
  async function recorded(token, more) {
    const request_id = crypto.randomUUID();
    const client = createExtensionClient({ address: extension.address });
    const verdict = await client.check(token, { ...call, request_id, ...more });
    const record = await vi.waitUntil(
      () => extension.logged("capgate.check").find((each) => each.request_id === request_id),
      10_000,
    );
    return { verdict, record };
  }

  test("records the chain and possession_required, and signs them", async () => {
    const { record } = await recorded(child, { parent });
    const chain = [{ capability_id: "parent" }, { capability_id: "child" }];
    expect(record).toMatchObject({ chain, receipt: { metadata: { verdict: { chain } } } });
    expect((await verifyReceipt(record.receipt, recorder.hex)).ok).toBe(true);
    expect((await recorded(parent)).record.unenforced).toContain("possession_required");
  });

  test.each([
    ["id", "i ".repeat(20_000), undefined],
    ["currency", "parent", { max_total_cost: { units: 1, currency: "c ".repeat(10_000) } }],
  ])("cuts a chain's long %s in the record, and not in the answer", async (_, id, limits) => {
    const long = family(id, limits);
    const { verdict, record } = await recorded(long.child, { parent: long.parent });
    expect(verdict.chain[0]).toMatchObject({ capability_id: id, grant: limits ?? {} });
    expect(record.chain).toHaveLength(2);
    expect(JSON.stringify(record).length).toBeLessThan(8000);
  });

  test("is not believed if its verdict has no chain", async ({ onTestFinished }) => {
    const verdict = await createKernel(trust).check(child, { ...call, parent });
    const server = createServer((_, response) =>
      response.end(JSON.stringify({ ...verdict, chain: undefined })),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const client = createExtensionClient({ address: `127.0.0.1:${server.address().port}` });
    expect(await client.check(parent, call)).toMatchObject({
      verdict: "deny",
      reason: expect.stringContaining("deploy the layer"),
    });
  });
});

test("the Node example stops a parent, and the child of a revoked token", async ({
  onTestFinished,
}) => {
  vi.stubEnv("CHIO_EXTENSION_ADDR", extension.address);
  vi.spyOn(console, "log").mockImplementation(() => undefined);
  onTestFinished(() => vi.unstubAllEnvs().restoreAllMocks());
  const { handler } = await import("../../examples/lambda/node/app.js");
  const statusOf = async (...tokens) => (await handler(httpEvent(...tokens), {})).statusCode;
  expect([
    await statusOf(child, parent),
    await statusOf(parent),
    await statusOf(revoked.child, revoked.parent),
  ]).toEqual([200, 409, 403]);
});

describe.each([
  ["in process", () => trust],
  ["through the extension", () => ({ extension: { address: extension.address } })],
])("our own tokens, %s", (_, where) => {
  const routes = [{ method: "GET", path: "/read/:id", ...tool }];
  const wrap = (enforces) =>
    withCapability(
      { ...where(), routes, enforces, authorize: () => true, log: false },
      (event) => event,
    );

  test("a child runs, but not its parent, nor a call that asks", async () => {
    const invoke = (capability, enforces) => wrap(enforces)({ capability, ...call }, {});
    const asking = heldOf("root", { ask: true });
    expect(await invoke(heldOf("root"))).toMatchObject(call);
    await expect(invoke(heldOf("root").parent)).rejects.toThrow("it can delegate");
    await expect(invoke(asking)).rejects.toThrow("needs a person's approval");
    expect(await invoke(asking, ["approval"])).toMatchObject(call);
  });

  test("a rule's number fits a path, and {} takes names that differ in case", async () => {
    const capability = heldOf("root", { arguments: { id: 5, doc: {} } });
    const headers = [["x-chio-capability", canonical(capability)]];
    const get = (url) => wrap()(FRONT_ENDS["a Function URL"]({ method: "GET", url, headers }), {});
    expect((await get("/read/5")).rawPath).toBe("/read/5");
    expect((await get("/read/6")).body).toContain("id must be 5");
    const twins = { ...tool, arguments: { id: 5, doc: { id: 1, ID: 2 } } };
    expect(await wrap()({ capability, ...twins }, {})).toMatchObject(twins);
  });
});

test("the extension knows a child by its own id, and records that whole under its root's", async () => {
  let token = mintOwn([delegable([], tool)], { id: "long-root" });
  for (const part of ["a", "b", "c"]) {
    const id = `${token.id}/${part.repeat(64)}`;
    token = mintHeld(token, token.scope.grants, { id, subject: agent.hex });
  }
  const ask = async (capability_id) => {
    const body = { capability: token, capability_id, tool_server: "files", ...call };
    return (await postEvaluate(extension.url, body)).json();
  };
  expect((await ask("long-root")).code).toBe("malformed_call");
  const { code, receipt } = await ask(token.id);
  expect([code, receipt.capability_id]).toEqual(["capability_only", "long-root"]);
  expect(receipt.metadata.verdict.chain.at(-1).capability_id).toBe(token.id);
});

test.skipIf(!findOnPath("python3"))(
  "so does the Python example, and a child with a limit",
  async () => {
    const script = "import app, json, sys; print(app.handler(json.loads(sys.argv[1]), None))";
    const invoke = ({ child: capability, parent }) =>
      promisify(execFile)(
        "python3",
        ["-Bc", script, JSON.stringify({ capability, parent, ...call })],
        {
          cwd: "examples/lambda/python",
          env: { PATH: process.env.PATH, CHIO_EXTENSION_ADDR: extension.address },
        },
      );
    expect((await invoke({ child, parent })).stdout).toBe("{'read': 'a'}\n");
    for (const tokens of [{ child: parent }, revoked, family("parent", { max_invocations: 1 })])
      await expect(invoke(tokens)).rejects.toThrow("PermissionError: not approved");
    expect((await invoke({ child: heldOf("root") })).stdout).toBe("{'read': 'a'}\n");
    await expect(invoke({ child: heldOf("a-token-id") })).rejects.toThrow("not approved");
    await expect(invoke({ child: heldOf("root", { ask: true }) })).rejects.toThrow(
      "a person's approval",
    );
  },
);
