import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { linkPackages, token, variables } from "../support/example-apps.ts";
import { freePort } from "../support/lambda.ts";

/** `folder` holds the examples, and `capgate` can be imported there. */
export function testMiddlewareExamples(folder) {
  test.each(["express", "fastify"])("the %s example runs only what is covered", async (name) => {
    linkPackages(folder, name);
    const PORT = await freePort();
    const options = { cwd: folder, env: { ...variables, PORT }, stdio: "ignore" };
    const app = spawn(process.execPath, [`middleware/${name}.js`], options);
    onTestFinished(() => void app.kill());
    const get = (path, headers) => fetch(`http://127.0.0.1:${PORT}${path}`, { headers });
    await expect.poll(async () => (await get("/health")).status, { timeout: 30_000 }).toBe(200);
    const headers = { "x-chio-capability": token };
    expect(await (await get("/read?path=/workspace/a", headers)).text()).toBe(
      "read /workspace/a\n",
    );
    expect((await get("/read?path=/etc/passwd", headers)).status).toBe(403);
  });
}
