import { expect, test } from "vitest";
import { startExtension } from "./support/lambda.js";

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
