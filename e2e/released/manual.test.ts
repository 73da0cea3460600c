// Runs the programs in the manual of 0.1.0, and its examples, on today's build. Each block is taken
// from its page as the tests are declared, and the last test accounts for those that are left.

import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { createKernel } from "capgate";
import { withCapability } from "capgate/lambda";
import { createShellClient } from "capgate/shell/client";
import { Response } from "miniflare";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { serveWorkers, shellFrom, workerFrom } from "../../build/workerd.ts";
import { launchChromium, openEmptyPage, serveFiles } from "../support/browser.ts";
import { testExamples, variables } from "../support/example-apps.ts";
import { blocksOf, runExample } from "../support/examples.ts";
import { findOnPath } from "../support/install-chromium.ts";
import { freePort, startExtension } from "../support/lambda.ts";
import { GIVEN_AT_RELEASE as GIVEN, useProject, without } from "../support/manual.ts";
import { agent, canonical, issuer, mint } from "../support/tokens.ts";
import { FIXTURES } from "./fixtures.ts";

const PAGES = `${FIXTURES}/manual/pages`;
const { scripts } = JSON.parse(fs.readFileSync("package.json", "utf8"));

const taken = new Set();

/** A page's blocks in one language, or only those at these places among them. */
function take(page, language, ...places) {
  const blocks = blocksOf(`${PAGES}/${page}.md`, language);
  return (places.length > 0 ? places : [...blocks.keys()]).map((place) => {
    taken.add(`${page} ${language} ${place}`);
    return blocks[place];
  });
}

/** A project that has today's package, with the release's examples and wrangler.toml files. */
function useReleasedProject() {
  const project = useProject();
  beforeAll(() => {
    fs.rmSync(join(project.cwd, "examples"), { recursive: true });
    fs.cpSync(`${FIXTURES}/manual/clone`, project.cwd, { recursive: true });
    project.write("package.json", '{ "type": "module" }');
  });
  return project;
}

/** Serves an example in workerd. All that it fetches goes to `outboundService`. */
async function serveExample(project, code, given, outboundService) {
  project.write(
    "example.js",
    `const { ${Object.keys(given)} } = ${JSON.stringify(given)};\n${code}`,
  );
  const worker = await workerFrom(join(project.cwd, "example.js"), { outboundService });
  const served = { log: "" };
  const runtime = await serveWorkers([worker], {
    handleRuntimeStdio(stdout, stderr) {
      stdout.on("data", (chunk) => {
        served.log += chunk;
      });
      stderr.resume();
    },
  });
  onTestFinished(() => runtime.dispose());
  return Object.assign(served, { runtime, url: (await runtime.ready).origin });
}

const asDryRun = (script) => script.replaceAll("wrangler deploy", "wrangler deploy --dry-run");

describe("the library", () => {
  const project = useReleasedProject();

  // `runExample` checks the values that comments promise. These are promised in the prose.
  test.each(
    [
      ["README"],
      ["issuing"],
      ["receipts"],
      ["chio-binding"],
      ["explaining", 'assert.equal(verdict.code, "out_of_scope");'],
      ["core", "assert.equal(result.verdict, Verdict.Allow);"],
      [
        "kernel",
        `for (const each of [verdict, capability.check(call), diagnostic.verdict])
          assert.equal(each.code, "capability_only");`,
      ],
    ].map(([page, after = ""]) => [page, take(page, "js"), after]),
  )("%s gives what it says", (_page, examples, after) => {
    expect(examples).not.toEqual([]);
    for (const example of examples) runExample(example + after, GIVEN);
  });

  const commands = take("cli", "sh").join("");
  test("the command line's examples run", async () => {
    const printed = await project.sh(`mkdir cli && cd cli\n${commands}`);
    expect(printed).toMatch(/deny \(out_of_scope\).*pending_approval +1/s);
  });

  const [[keysAndToken], programs] = ["sh", "js"].map((each) => take("getting-started", each));
  test("getting started prints what its comments say", async () => {
    await project.sh(keysAndToken);
    for (const program of programs) {
      project.write("check.mjs", program);
      const promised = program.match(/(?<=^console\.log.* \/\/ ).*\n/gm);
      expect(await project.sh("node check.mjs")).toBe(promised.join(""));
    }
  });

  const [[token], [finding]] = ["tokens", "explaining"].map((page) => take(page, "json"));
  test("the token gives the finding", async () => {
    const body = { ...JSON.parse(token), issuer: issuer.hex, subject: agent.hex };
    const signature = issuer.sign(canonical({ ...body, signature: undefined }));
    const kernel = createKernel({ trustedIssuers: [issuer.hex], clock: () => body.issued_at });
    const call = { server_id: "fs", tool_name: "read_file", arguments: { path: "/etc/passwd" } };
    const { grants } = await kernel.explain({ ...body, signature }, call);
    expect(grants).toEqual([JSON.parse(finding)]);
  });

  const inPage = take("browser", "js").join("").replaceAll("capgate/browser", "./browser.js");
  test("the browser's examples run in Chromium", async () => {
    const site = await serveFiles({
      "/examples.js": `const { issuerKey, token } = ${JSON.stringify(GIVEN)};\n${inPage}
        export default [isDisabled, (await history.list()).entries.length];`,
    });
    onTestFinished(site.close);
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const page = await openEmptyPage(browser, site.origin);
    const download = page.waitForEvent("download");
    const result = await page.evaluate('import("/examples.js").then((module) => module.default)');
    expect(result).toEqual([false, 1]);
    expect((await download).suggestedFilename()).toMatch(
      /^capgate-fs-read_file-capability_only-\d{8}T\d{6}Z\.json$/,
    );
  });
});

describe("the gate", () => {
  const project = useReleasedProject();
  const { read, sh, write } = project;
  const [gate, inNode] = take("gate", "js");
  const [logLine] = take("gate", "json");

  test("serves in Node, and asks its authority", () => {
    const program = `import { once } from "node:events";
      const revoked = new Set(["token"]);
      globalThis.fetch = () => assert.fail("the upstream was called");
      ${gate}
      ${inNode.replace(/^serve\(/m, "const server = serve(").replace("8787", "0")}
      await once(server, "listening");
      const { get } = await import("node:http");
      const { port } = server.address();
      const headers = { "x-chio-capability": token };
      const [response] = await once(get({ host: "127.0.0.1", port, path: "/files/a", headers }), "response");
      assert.match((await response.toArray()).join(""), /the authority did not approve it/);
      process.exit();`;
    expect(() => runExample(program, GIVEN)).not.toThrow();
  });

  test("serves in workerd, and logs a denial in the form shown", async () => {
    const upstream = (request) => new Response(`ran ${request.url}`);
    const served = await serveExample(
      project,
      `const revoked = new Set();\n${gate}`,
      GIVEN,
      upstream,
    );
    const ask = (token) =>
      fetch(`${served.url}/files/a`, { headers: { "x-chio-capability": token } });
    expect(await (await ask(GIVEN.token)).text()).toBe(
      "ran https://tools.internal.example/files/a",
    );
    expect((await ask(canonical(mint()))).status).toBe(403);
    await expect
      .poll(() => served.log.match(/^\{.*"denied".*\n/gm)?.map((line) => JSON.parse(line)))
      .toMatchObject([{ ...JSON.parse(logLine), capability_id: "token", subject_hex: agent.hex }]);
  });

  const mcp = take("mcp", "js").join("");
  test("the MCP client's example reaches the server's", () => {
    const program = `import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
      const client = new Client({ name: "test", version: "1.0.0" });
      const url = new URL("http://gate.test/mcp");
      globalThis.fetch = (...request) => gate.fetch(new Request(...request));
      ${mcp}
      const { content } = await client.callTool({ name: "read", arguments: { path: "a" } });
      assert.equal(content[0].text, "the text of a");
      await client.close();`;
    expect(() => runExample(program, GIVEN)).not.toThrow();
  });

  const [keysAndToken, writeWorkers, serveLocally, tryIt, deploy] = take("worker", "sh");
  const [[settings], [envelope]] = ["toml", "json"].map((language) => take("worker", language));
  beforeAll(() => sh(without("npm ci", keysAndToken)));

  test("the Worker's guide ends in a gate that serves, and that deploys", async () => {
    await sh(writeWorkers);
    const filledIn = settings.replace("<the public key>", read(".capgate/my-issuer.pub"));
    write("wrangler.toml", read("wrangler.toml").replace(/# services.*/s, filledIn));

    const port = await freePort();
    const command = `${serveLocally.trim()} --ip 127.0.0.1 --port ${port} --inspector-port 0`;
    const { cwd, env } = project;
    const wrangler = spawn("sh", ["-c", command], { cwd, env, detached: true, stdio: "ignore" });
    // The whole group, or workerd would stay.
    onTestFinished(() => process.kill(-wrangler.pid, "SIGKILL") && once(wrangler, "exit"));
    await expect
      .poll(() => sh(tryIt.replaceAll("localhost:8787", `127.0.0.1:${port}`)), {
        timeout: 60_000,
        interval: 300,
      })
      .toMatch(/^ran .*\/read\?path=%2Fworkspace%2Fa\.txt\n.*"code":"out_of_scope"/);

    const body = envelope.replace(/"<the token.*>"/, read(".capgate/token.json"));
    const answer = await fetch(`http://127.0.0.1:${port}/v1/evaluate`, { method: "POST", body });
    expect((await answer.json()).reason).toContain(
      "read_file on server fs is not in capability scope",
    );

    const printed = await sh(asDryRun(without("npx wrangler login", deploy)));
    expect(printed.match(/Total Upload/g)).toHaveLength(3);
  });

  describe("on Lambda", () => {
    const [wrapper, client] = take("lambda", "js");
    const [[steps], [invocation]] = ["sh", "json"].map((language) => take("lambda", language));
    const eventWith = (token, path) =>
      JSON.stringify({
        version: "2.0",
        rawPath: "/read",
        rawQueryString: `path=${path}`,
        headers: { "x-chio-capability": token },
        requestContext: { domainName: "a.lambda-url.us-east-1.on.aws", http: { method: "GET" } },
      });
    let extension;
    beforeAll(async () => {
      extension = await startExtension(variables);
    });
    afterAll(() => extension.stop());

    test("the wrapper runs a call, and the client gets a verdict", () => {
      const program = `process.env.CHIO_EXTENSION_ADDR = "${extension.address}";
        const [revoked, read] = [new Set(), (path) => "read " + path];
        const call = { server_id: "files", tool_name: "read", arguments: {} };
        ${wrapper}${client}
        assert.equal((await handler(${eventWith(GIVEN.token, "a")}, {})).body, "read a");
        assert.equal(verdict.verdict, "pending_approval");`;
      expect(() => runExample(program, GIVEN)).not.toThrow();
    });

    // `sam deploy` needs an account, so the test sends the event that the last line's curl would.
    test("the guide bundles the function that the template names", async () => {
      await sh(steps.slice(0, steps.indexOf("sam deploy")));
      const template = read("examples/lambda/template.yaml");
      const placeOf = (key) =>
        join(project.cwd, "examples/lambda", template.match(`${key}: (.*)`)[1]);
      expect(fs.existsSync(placeOf("ContentUri"))).toBe(true);
      write(
        "invoke.mjs",
        `process.env.CHIO_TRUSTED_ISSUERS = '["${read(".capgate/my-issuer.pub")}"]';
        const { handler } = await import(${JSON.stringify(join(placeOf("CodeUri"), "app.mjs"))});
        console.log((await handler(${eventWith(read(".capgate/token.json"), "/workspace/a.txt")}, {})).body);`,
      );
      expect(await sh("node invoke.mjs")).toContain("read /workspace/a.txt");
    });

    test("the direct invocation runs", async () => {
      const options = { trustedIssuers: [issuer.hex], authorize: () => true, log: false };
      const event = JSON.parse(invocation);
      const handler = withCapability(options, (call) => call);
      const call = await handler({ ...event, capability: GIVEN.token }, {});
      expect(call.arguments).toEqual(event.arguments);
    });

    test.skipIf(!findOnPath("python3"))(
      "the Python example runs only what is covered",
      async () => {
        const script = "import app, json; print(app.handler(json.load(open('event.json')), None))";
        const invoke = (capability) => {
          write("event.json", JSON.stringify({ capability, arguments: { path: "a" } }));
          const settings = `PYTHONPATH=examples/lambda/python CHIO_EXTENSION_ADDR=${extension.address}`;
          return sh(`${settings} python3 -Bc "${script}"`);
        };
        expect(await invoke(GIVEN.token)).toBe("{'read': 'a'}\n");
        await expect(invoke(mint())).rejects.toThrow(/PermissionError: .*not in capability scope/);
      },
    );
  });
});

describe("under `npm start`", () => {
  const project = useReleasedProject();
  const { read, sh } = project;
  let dev;
  let server;
  // npm itself would first build dist/ again, under the other tests.
  beforeAll(async () => {
    server = spawn("sh", ["-c", `exec ${scripts.start}`], {
      env: { ...process.env, CAPGATE_STATE: join(project.cwd, ".capgate"), CAPGATE_PORT: "0" },
      stdio: ["ignore", "pipe", "inherit"],
    });
    for await (const chunk of server.stdout.iterator({ destroyOnReturn: false }))
      if (`${chunk}`.includes("is serving")) break;
    dev = JSON.parse(read(".capgate/dev.json"));
  });
  afterAll(() => server.kill() && once(server, "exit"));

  const [curl] = take("README", "sh", 1);
  test("the README's request is denied", async () => {
    const printed = await sh(curl.replace("http://127.0.0.1:8787", dev.gate_url));
    expect(JSON.parse(printed).code).toBe("out_of_scope");
  });

  const commands = take("shell", "sh").join("");
  test("the shell pays, holds, approves and exports", async () => {
    expect(await sh(commands)).toMatch(
      /"paid":500.*"refunded":500.*verified: 4 events.*"paid":700/s,
    );
  });

  test.each(["shell-api", "shell-admission"].map((page) => [page, ...take(page, "js")]))(
    "the client in %s gives what it says",
    (_page, example) => {
      const given = {
        shellUrl: dev.shell_url,
        agentKey: dev.agent_key,
        token: dev.token,
        agentPrivateKey: read(".capgate/agent.pem"),
      };
      expect(() => runExample(example, given)).not.toThrow();
    },
  );

  const [gateInFront] = take("shell", "js", 0);
  test("a gate in front of the shell hands a call to it", async () => {
    async function toShell(request) {
      const { method, url, headers } = request;
      const init = {
        method,
        headers: [...headers].filter(([name]) => /^(auth|content-type)/.test(name)),
      };
      const { origin, pathname } = new URL(url);
      expect(origin).toBe("https://shell.example");
      const response = await fetch(dev.shell_url + pathname, {
        ...init,
        body: await request.text(),
      });
      return new Response(await response.text(), { status: response.status });
    }
    const given = { issuerKey: read(".capgate/issuer.pub") };
    const { url } = await serveExample(project, gateInFront, given, toShell);
    const response = await fetch(`${url}/chio/tools/demo/echo`, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        "x-chio-capability": dev.token,
        "x-capgate-agent-key": dev.agent_key,
      },
      body: '{"a":1}',
    });
    expect(await response.json()).toEqual({ a: 1 });
  });
});

describe("a deployed shell", () => {
  const project = useReleasedProject();
  const { read, sh, write } = project;
  const [provision, configure] = take("shell", "console")[0].split("\n\n");
  const [policy, catalog] = take("shell-configuration", "json");
  const [[withGuard], [gateBehind]] = [take("shell-guards", "js"), take("shell", "js", 1)];

  test("takes the policy, the catalog and the keys, runs the guard, and gets through a gate behind it", async () => {
    // The secret is a binding here, since `wrangler secret put` needs an account.
    const dryRun = asDryRun(without("npm ci", without("npx wrangler secret", `${provision}\n`)));
    expect(await sh(dryRun)).toContain("env.TENANTS (ShellTenant)");
    let gate;
    write("shell.js", withGuard);
    const worker = await shellFrom(join(project.cwd, "shell.js"), {
      bindings: {
        CAPGATE_ADMIN_KEY: read(".capgate/admin.key"),
        DEFAULT__FINANCE_HOOK: "https://hooks.example/finance",
        DEFAULT__BILLING_AUTH: "Bearer billing",
      },
      outboundService: (request) => gate.runtime.dispatchFetch(request),
    });
    const runtime = await serveWorkers([worker]);
    onTestFinished(() => runtime.dispose());
    const url = (await runtime.ready).origin;

    write("policy.json", policy.replace(/<the issuer.*>/, issuer.hex));
    write("catalog.json", catalog);
    write("token.json", canonical(mint()));
    const printed = await sh(configure.replace("https://…", url));
    expect(printed).toMatch(/agent:support.*approver:on-call.*kernel_key/s);

    const admin = createShellClient({ url, key: read(".capgate/admin.key") });
    const { kernel_key: shellKey } = await admin.request("GET", "/v1/status");
    gate = await serveExample(project, gateBehind, { shellKey }, (request) =>
      Response.json({ ran: request.url }),
    );
    const s = {
      type: "http",
      url: "https://gate.example/chio/tools/s/{operation}",
      operations: { t: { risk: "low" } },
    };
    await admin.request("PUT", "/v1/admin/catalog", { actuators: { s } });
    const [key] = printed.match(/cg_default_\w+/);
    const action = await createShellClient({ url, key }).run({
      actuator: "s",
      operation: "t",
      parameters: {},
    });
    expect(action.result).toEqual({ ran: "https://billing.example/chio/tools/s/t" });
    expect(action.receipt.evidence).toContainEqual({ guard_name: "office-hours", verdict: true });
  });
});

describe("the examples", () => testExamples(join(useReleasedProject().cwd, "examples")));

/** Each would install or build again under the running tests, or take minutes. */
const NOT_RUN = [
  "README sh 0", // npm start, whose script is run above, and npm test
  "getting-started console 0", // npm install, which e2e/package/ does with the tarball
  "runtimes sh 0", // npm run portability
  "testing sh 0", // npm run mutation
  "testing sh 1", // npm run fuzz
];

test("46 of the 51 blocks are run, and the scripts that the others name exist", () => {
  const blocks = new Map();
  for (const file of fs.readdirSync(PAGES)) {
    const text = fs.readFileSync(join(PAGES, file), "utf8");
    for (const language of new Set(text.match(/(?<=^```)\w+/gm)))
      for (const [place, block] of blocksOf(join(PAGES, file), language).entries())
        blocks.set(`${file.replace(".md", "")} ${language} ${place}`, block);
  }
  expect(blocks.size).toBe(51);
  expect([...blocks.keys()].filter((name) => !taken.has(name)).sort()).toEqual(NOT_RUN);
  const named = NOT_RUN.flatMap(
    (name) => blocks.get(name).match(/(?<=^npm (?:run )?)(?!run|install)\w+/gm) ?? [],
  );
  expect(new Set(named)).toEqual(new Set(["start", "test", "portability", "mutation", "fuzz"]));
  expect(Object.keys(scripts)).toEqual(expect.arrayContaining(named));
});
