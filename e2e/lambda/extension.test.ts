import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { startExtension } from "../support/lambda.ts";
import { call, issuer, mint } from "../support/tokens.ts";
import { postEvaluate, variablesFor } from "../support/worker.ts";

test("registers under its file name, listens before it polls, and exits 0 at shutdown", async () => {
  const extension = await startExtension({});
  expect(await (await fetch(`${extension.url}/health`)).json()).toEqual({
    status: "ok",
    extension: "chio",
  });
  await extension.send({ eventType: "INVOKE" });
  expect(await extension.stop()).toBe(0);
  expect(extension.calls).toMatchObject([
    {
      path: "/register",
      headers: { "lambda-extension-name": "capgate" },
      body: { events: ["INVOKE", "SHUTDOWN"] },
    },
    { path: "/event/next", headers: { "lambda-extension-identifier": "extension-id" } },
    { path: "/event/next" },
  ]);
});

test("settles for SHUTDOWN where INVOKE is refused", async () => {
  const extension = await startExtension(
    {},
    { answerRegister: ({ events }) => (events.includes("INVOKE") ? 403 : 200) },
  );
  expect(await extension.stop()).toBe(0);
  expect(extension.calls[1].body).toEqual({ events: ["SHUTDOWN"] });
});

test.each([
  [{ CHIO_TRUSTED_ISSUERS: '["nonsense"]' }, "CHIO_TRUSTED_ISSUERS[0]: not a public key"],
  [{ CAPGATE_OPTIONS: '{"cryptofloor":"pq_required"}' }, 'unknown field "cryptofloor"'],
  [{ CHIO_EXTENSION_ADDR: "0.0.0.0:9090" }, "must be a loopback address"],
  [{ CHIO_CAPABILITY_TOKENS_JSON: "[]" }, "CHIO_CAPABILITY_TOKENS_JSON: expected a JSON object"],
  [{ CAPGATE_SIGNING_KEY: "nonsense" }, "CAPGATE_SIGNING_KEY: "],
  [{ CHIO_RECEIPT_TABLE: "receipts", CAPGATE_RECEIPT_QUEUE: "many" }, "CAPGATE_RECEIPT_QUEUE"],
  [{ CAPGATE_RECEIPT_OVERFLOW: "drop" }, "CAPGATE_RECEIPT_OVERFLOW must be log or deny"],
])("reports %j as an init error", async (variables, cause) => {
  const extension = await startExtension(variables);
  expect(await extension.exited).toBe(2);
  expect(extension.calls.at(-1)).toMatchObject({
    path: "/init/error",
    headers: { "lambda-extension-function-error-type": "Extension.ConfigInvalid" },
    body: { errorMessage: expect.stringContaining(cause) },
  });
});

test("reports a failed poll as an exit error", async () => {
  const extension = await startExtension({});
  await extension.send({}, 500);
  expect(await extension.exited).toBe(2);
  expect(extension.calls.at(-1).path).toBe("/exit/error");
});

// Six seconds outlast the time-out of Node's global agent; 320 outlast that of its `fetch` too.
const POLL_MS = 1000 * Number(process.env.CAPGATE_POLL_SECONDS ?? 6);

test.concurrent("keeps one poll open for as long as it takes", {
  timeout: POLL_MS + 60_000,
}, async () => {
  const extension = await startExtension({});
  await setTimeout(POLL_MS);
  expect(await extension.stop()).toBe(0);
  expect(extension.calls.map(({ path }) => path)).toEqual(["/register", "/event/next"]);
});

test.concurrent("does not pass a token that expired while it was frozen", async () => {
  const extension = await startExtension(variablesFor({ trustedIssuers: [issuer.hex] }));
  const expires_at = Math.floor(Date.now() / 1000) + 5;
  const body = { capability: mint({ expires_at }), request: call() };
  const code = async () => (await (await postEvaluate(extension.url, body)).json()).code;
  const before = await code();
  extension.child.kill("SIGSTOP");
  // It is sent before the token expires, and read after.
  const during = code();
  await setTimeout(expires_at * 1000 - Date.now() + 50);
  extension.child.kill("SIGCONT");
  const codes = [before, await during, await code()];
  expect(await extension.stop()).toBe(0);
  expect(codes).toEqual(["capability_only", "expired", "expired"]);
});
