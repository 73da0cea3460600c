import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/**
 * Starts the built extension against a stand-in for the Extensions API, which can be made to
 * misbehave as AWS's emulator cannot. Resolves once the extension polls or exits.
 */
export async function startExtension(
  variables,
  { answerRegister = () => 200, file = "dist/lambda/extensions/capgate", stdout = "pipe" } = {},
) {
  const calls = [];
  let poll = deferred();
  const api = createServer(async (request, response) => {
    const path = request.url.replace("/2020-01-01/extension", "");
    const body = JSON.parse((await text(request)) || "null");
    calls.push({ path, headers: request.headers, body });
    if (path === "/event/next") return poll.resolve(response);
    const status = path === "/register" ? answerRegister(body) : 202;
    response.writeHead(status, { "lambda-extension-identifier": "extension-id" }).end("{}");
  });
  await once(api.listen(0, "127.0.0.1"), "listening");

  const address = `127.0.0.1:${await freePort()}`;
  const env = {
    PATH: process.env.PATH,
    AWS_LAMBDA_RUNTIME_API: `127.0.0.1:${api.address().port}`,
    CHIO_EXTENSION_ADDR: address,
    // No write may reach a real account.
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_ENDPOINT_URL: `http://127.0.0.1:${api.address().port}`,
    ...variables,
  };
  const child = spawn(file, { env, stdio: ["ignore", stdout, "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on("data", (chunk) => {
      output += chunk;
    });
  }
  const exited = once(child, "close").then(([code]) => {
    api.close().closeAllConnections();
    return code;
  });
  await Promise.race([poll.promise, exited]);

  async function send(event, status = 200) {
    const response = await poll.promise;
    poll = deferred();
    response.writeHead(status).end(JSON.stringify(event));
  }
  return {
    address,
    url: `http://${address}`,
    child,
    calls,
    exited,
    send,
    polled: () => poll.promise,
    output: () => output,
    /** The whole lines of the log with this `event`. */
    logged: (event) =>
      (output.match(/^\{.*\n/gm) ?? [])
        .map((line) => JSON.parse(line))
        .filter((line) => line.event === event),
    async stop() {
      await Promise.race([send({ eventType: "SHUTDOWN", deadlineMs: Date.now() + 2000 }), exited]);
      return exited;
    },
  };
}

function deferred() {
  const result = {};
  result.promise = new Promise((resolve) => {
    result.resolve = resolve;
  });
  return result;
}
