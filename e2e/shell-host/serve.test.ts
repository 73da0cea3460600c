import { execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { get } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { createShellClient } from "capgate/shell/client";
import { expect, onTestFinished, test } from "vitest";
import { ADMIN_SECRET, setUpTenant, times } from "../support/shell.ts";
import { launch, PATIENT, procFile, serve, temporaryFolder, temporaryTool } from "./support.ts";

const statusOf = (url, key) => createShellClient({ url, key }).request("GET", "/v1/status");
const everythingIn = (folder) =>
  fs.readdirSync(folder, { recursive: true }).map((name) => join(folder, name));

test("the first run makes a private admin key, which lasts and is never printed", async () => {
  // Too long for a socket's path, and awkward in a configuration.
  const data = join(temporaryFolder(), `a "b" é=${"c".repeat(120)}`, "data");
  const first = await serve(data, { env: {} });
  const file = join(data, "admin.key");
  const key = fs.readFileSync(file, "utf8").trim();
  expect(first.printed).toBe(
    `capgate: made an admin key, which is in ${file}\ncapgate: serving the shell at ${first.url}\n`,
  );
  expect(first.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  const { kernel_key } = await statusOf(first.url, key);
  expect([data, ...everythingIn(data)].filter((path) => fs.statSync(path).mode & 0o77)).toEqual([]);
  expect(await first.stop("SIGINT")).toBe(0);

  const second = await serve(data, { env: {} });
  expect(second.printed).toContain(`the admin key is in ${file}`);
  expect((await statusOf(second.url, key)).kernel_key).toBe(kernel_key);
  await second.stop();

  fs.chmodSync(file, 0o644);
  const third = launch(data, { env: {} });
  expect([await third.exited, third.printed]).toEqual([2, expect.stringContaining("every user")]);
});

test.for([
  [{ env: { CAPGATE_ADMIN_KEY: "short" } }, "CAPGATE_ADMIN_KEY: an admin key has 32"],
  [{ env: { CAPGATE_ADMIN_KEY: "" } }, "CAPGATE_ADMIN_KEY: an admin key has 32"],
  [{ env: { A__B: "b".repeat(70_000), A__C: "c".repeat(70_000) } }, "122880 bytes in all"],
  [{ flags: ["--host", ""] }, "--host takes an address"],
  [{ flags: ["--port", "65536"] }, "--port takes a number up to 65535"],
  [{ flags: ["--allow-host", "https://a.example"] }, "--allow-host takes a name"],
])("bad settings are refused: %#", async ([options, message]) => {
  const run = launch(temporaryFolder(), options);
  expect([await run.exited, run.printed]).toEqual([2, expect.stringContaining(message)]);
});

test("a port that is taken is named", async () => {
  const { port } = new URL((await temporaryTool()).url);
  const run = launch(temporaryFolder(), { flags: ["--port", port] });
  expect([await run.exited, run.printed]).toEqual([
    2,
    expect.stringContaining(`${port}: it is in use`),
  ]);
});

test("a secret reaches its tool and nothing else, and no other variable reaches workerd", async () => {
  const [data, tool] = [temporaryFolder(), await temporaryTool()];
  const secret = 'Bearer "s3cret" \\ $& value';
  const env = { CAPGATE_ADMIN_KEY: ADMIN_SECRET, ACME_EU__AUTH: secret, OTHER_TOKEN: "unrelated" };
  const shell = await serve(data, { env });
  const headers = { authorization: { secret: "ACME_EU__AUTH" } };
  const { submit } = await setUpTenant(shell.url, tool.url, {
    name: "acme-eu",
    actuator: { headers },
  });
  expect((await submit("t")).status).toBe("executed");
  expect(tool.seen[0].headers.authorization).toBe(secret);

  expect(procFile(shell.workerd, "environ")).not.toMatch(/OTHER_TOKEN|unrelated/);
  const files = everythingIn(data).filter((path) => fs.statSync(path).isFile());
  const seen = [
    shell.printed,
    procFile(shell.workerd, "cmdline"),
    ...files.map((path) => fs.readFileSync(path, "latin1")),
  ].join();
  expect([seen.includes("s3cret"), seen.includes(ADMIN_SECRET)]).toEqual([false, false]);
  expect(shell.printed).toContain("the tenants' secrets are ACME_EU__AUTH\n");
});

test("a name that is pointed at the machine gets nothing, and nobody can drain it over HTTP", async () => {
  const { url } = await serve(temporaryFolder(), { flags: ["--allow-host", "Shell.Example"] });
  const ask = async (host, path) => {
    const headers = { host, authorization: `Bearer ${ADMIN_SECRET}` };
    const [response] = await once(get(url, { path, headers, agent: false }), "response");
    return response.resume().statusCode;
  };
  expect(await ask("localhost", "/drain")).toBe(404);
  for (const path of ["/", "/healthz", "/v1/status"]) {
    for (const host of ["localhost:1", "[::1]:1", "10.1.2.3:8788", "shell.example"])
      expect(await ask(host, path), host).toBe(200);
    for (const host of ["evil.example", "127.0.0.1.evil.example", "shell.example.evil.example"])
      expect(await ask(host, path), host).toBe(403);
  }
});

test("it sends many calls at once without senders", async () => {
  const [data, tool] = [temporaryFolder(), await temporaryTool()];
  const { submit } = await setUpTenant((await serve(data)).url, tool.url);
  const databases = () => everythingIn(data).filter((path) => path.endsWith(".sqlite"));
  const before = databases();
  const release = tool.stall("/t");
  const actions = times(20, (index) => submit("t", { index }));
  await expect.poll(() => tool.seen.length, PATIENT).toBe(20);
  release();
  await actions;
  // Each sender would have left a file.
  expect(databases()).toEqual(before);
});

test("a tool's certificate must come from Node's roots or NODE_EXTRA_CA_CERTS", async () => {
  const folder = temporaryFolder();
  const certify = (name, more = "") => {
    const args = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem${more}`;
    execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "ignore" });
    return ["key", "pem"].map((kind) => fs.readFileSync(join(folder, `${name}.${kind}`)));
  };
  certify("ca");
  const [key, cert] = certify(
    "tool",
    " -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost",
  );
  const tool = createServer({ key, cert }, (_, response) => response.end("{}"));
  await once(tool.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => tool.close().closeAllConnections());

  for (const [extra, status] of [
    [{}, "execution_failed"],
    [{ NODE_EXTRA_CA_CERTS: join(folder, "ca.pem") }, "executed"],
  ]) {
    const shell = await serve(temporaryFolder(), {
      env: { CAPGATE_ADMIN_KEY: ADMIN_SECRET, ...extra },
    });
    const { submit } = await setUpTenant(shell.url, `https://localhost:${tool.address().port}`);
    expect((await submit("t")).status).toBe(status);
  }
});
