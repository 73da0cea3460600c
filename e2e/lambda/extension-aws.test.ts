// What the extension sends to AWS, as servers on loopback see it.

import { execFileSync } from "node:child_process";
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { findOnPath } from "../support/install-chromium.ts";
import { startExtension } from "../support/lambda.ts";
import { startTable } from "../support/lambda-table.ts";
import { postEvaluate } from "../support/worker.ts";

const WAIT = { timeout: 10_000 };

/** `answer(serial)` gives the status, the body and the headers. */
async function startServer(answer = () => [200, {}], tls = undefined) {
  const requests = [];
  const server = (tls ? https : http).createServer({ ...tls }, async (request, response) => {
    const { method, url, headers } = request;
    const serial = requests.push({ method, url, headers, body: await text(request) }) - 1;
    const [status, body, replyHeaders] = answer(serial);
    response.writeHead(status, replyHeaders);
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, url: `http${tls ? "s" : ""}://127.0.0.1:${server.address().port}` };
}

/** Starts the extension, and gives it one record to write. */
async function startWriting(variables) {
  const extension = await startExtension({ CHIO_RECEIPT_TABLE: "receipts", ...variables });
  onTestFinished(() => extension.child.kill("SIGKILL"));
  const check = () => postEvaluate(extension.url, { tool_server: "s", tool_name: "é😀" });
  await check();
  return { ...extension, check, errors: () => extension.logged("capgate.table_error") };
}

/** Signature Version 4, over the request as it arrived. */
function authorizationFor({ method, url, headers, body }, { id, secret, region }) {
  const sha256 = (data) => createHash("sha256").update(data).digest("hex");
  const hmac = (key, data) => createHmac("sha256", key).update(data).digest();
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1];
  const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = [method, url, "", lines.join(""), names, sha256(body)].join("\n");
  const time = headers["x-amz-date"];
  const scope = [time.slice(0, 8), region, "dynamodb", "aws4_request"];
  const signed = ["AWS4-HMAC-SHA256", time, scope.join("/"), sha256(canonical)].join("\n");
  const signature = hmac(scope.reduce(hmac, `AWS4${secret}`), signed).toString("hex");
  return `AWS4-HMAC-SHA256 Credential=${id}/${scope.join("/")}, SignedHeaders=${names}, Signature=${signature}`;
}

test("signs a write with the function's credentials, for its region", async () => {
  const table = await startServer();
  await startWriting({
    AWS_ENDPOINT_URL_DYNAMODB: table.url,
    AWS_REGION: "cn-north-1",
    AWS_ACCESS_KEY_ID: "id",
    AWS_SECRET_ACCESS_KEY: "secret",
    AWS_SESSION_TOKEN: "session",
  });
  await expect.poll(() => table.requests, WAIT).toHaveLength(1);
  const [request] = table.requests;
  expect(request.headers).toMatchObject({
    authorization: authorizationFor(request, { id: "id", secret: "secret", region: "cn-north-1" }),
    "content-length": String(Buffer.byteLength(request.body)),
    "content-type": "application/x-amz-json-1.0",
    "x-amz-security-token": "session",
    "x-amz-target": "DynamoDB_20120810.BatchWriteItem",
  });
  expect(request.headers.authorization).toMatch(
    /host;.*x-amz-date;x-amz-security-token;x-amz-target/,
  );
});

test("dynalite takes a write as it is sent, and its error is named by its type", async () => {
  const table = await startTable();
  onTestFinished(table.stop);
  await startWriting({ AWS_ENDPOINT_URL: table.directUrl });
  await expect.poll(table.items, WAIT).toMatchObject([{ tool_name: { S: "é😀" } }]);
  const { errors } = await startWriting({
    AWS_ENDPOINT_URL: table.directUrl,
    CHIO_RECEIPT_TABLE: "absent",
  });
  await expect
    .poll(errors, WAIT)
    .toMatchObject([
      { name: "ResourceNotFoundException", message: "Requested resource not found" },
    ]);
});

test.for([
  [400, { __type: "a#AccessDeniedException", Message: "no" }, "AccessDeniedException", "no"],
  [502, "<html>", "Error", "DynamoDB answered with status 502"],
  [200, "<html>", "SyntaxError", expect.any(String)],
])(
  "an answer of %i with %j is reported, and the write repeated",
  async ([status, body, name, message]) => {
    const table = await startServer((serial) => (serial === 0 ? [status, body] : [200, {}]));
    const { errors } = await startWriting({ AWS_ENDPOINT_URL: table.url });
    await expect.poll(errors, WAIT).toMatchObject([{ name, message }]);
    await expect.poll(() => table.requests, WAIT).toHaveLength(2);
    expect(table.requests[1].body).toBe(table.requests[0].body);
  },
);

test.skipIf(!findOnPath("openssl"))(
  "writes over TLS, and only to a host that it trusts",
  async () => {
    const folder = mkdtempSync(`${tmpdir()}/capgate-tls-`);
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const words =
      "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=table -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", words.split(" "), { cwd: folder, stdio: "ignore" });
    const [key, cert] = ["key", "cert"].map((name) => readFileSync(`${folder}/${name}`));
    const table = await startServer(undefined, { key, cert });

    const { errors } = await startWriting({ AWS_ENDPOINT_URL: table.url });
    await expect
      .poll(errors, WAIT)
      .toMatchObject([{ message: expect.stringContaining("certificate") }]);
    expect(table.requests).toEqual([]);
    await startWriting({ AWS_ENDPOINT_URL: table.url, NODE_EXTRA_CA_CERTS: `${folder}/cert` });
    await expect.poll(() => table.requests, WAIT).toHaveLength(1);
  },
);

/** The variables of a function under SnapStart. */
const servedBy = ({ url }) => ({
  AWS_ACCESS_KEY_ID: undefined,
  AWS_SECRET_ACCESS_KEY: undefined,
  AWS_CONTAINER_CREDENTIALS_FULL_URI: `${url}/credentials`,
  AWS_CONTAINER_AUTHORIZATION_TOKEN: "may-ask",
});

test("under SnapStart, asks for credentials at its first write, and again before they expire", async () => {
  const table = await startServer();
  const source = await startServer((serial) => [
    200,
    {
      AccessKeyId: `id${serial}`,
      SecretAccessKey: `secret${serial}`,
      Token: `session${serial}`,
      Expiration: new Date(Date.now() + (serial === 0 ? 30_000 : 3_600_000)).toISOString(),
    },
  ]);
  const { check } = await startWriting({ AWS_ENDPOINT_URL: table.url, ...servedBy(source) });
  for (const count of [1, 2, 3]) {
    if (count > 1) await check();
    await expect.poll(() => table.requests, WAIT).toHaveLength(count);
  }
  const asked = { method: "GET", url: "/credentials", headers: { authorization: "may-ask" } };
  expect(source.requests).toMatchObject([asked, asked]);
  expect(table.requests.map(({ headers }) => headers)).toMatchObject(
    [0, 1, 1].map((serial, index) => ({
      "x-amz-security-token": `session${serial}`,
      authorization: authorizationFor(table.requests[index], {
        id: `id${serial}`,
        secret: `secret${serial}`,
        region: "us-east-1",
      }),
    })),
  );
});

test.for([
  [500, "swordfish", "answered with status 500"],
  [200, '{"SecretAccessKey":swordfish}', "expected a value"],
  [200, { SecretAccessKey: "swordfish" }, "/AccessKeyId"],
])(
  "credentials served as %i with %j are reported, and not repeated",
  async ([status, body, cause]) => {
    const [table, source] = [await startServer(), await startServer(() => [status, body])];
    const { errors, output } = await startWriting({
      AWS_ENDPOINT_URL: table.url,
      ...servedBy(source),
    });
    await expect.poll(errors, WAIT).toMatchObject([{ message: expect.stringContaining(cause) }]);
    expect(output()).not.toContain("swordfish");
    expect(table.requests).toEqual([]);
  },
);

test.for([
  ["the table", ({ url }) => ({ AWS_ENDPOINT_URL: url })],
  ["the source of credentials", servedBy],
])("follows no redirect from %s", async ([, variablesFor]) => {
  const elsewhere = await startServer();
  const redirecting = await startServer(() => [307, "", { location: elsewhere.url }]);
  const { errors } = await startWriting(variablesFor(redirecting));
  await expect.poll(errors, WAIT).toMatchObject([{ message: expect.stringContaining("307") }]);
  expect(elsewhere.requests).toEqual([]);
});
