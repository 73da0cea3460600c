// A seen token through `kernel.check` on other calls than the peers' job, and through each wrapper.

import { withCapability } from "../dist/lambda.js";
import { createKernel } from "../dist/node.js";
import { createGate } from "../dist/worker.js";
import {
  call,
  canonical,
  constraint,
  grant,
  issuer,
  mint,
  mintChild,
  mintGrants,
  mintParent,
} from "../e2e/support/tokens.ts";
import { callNumber, fresh, SCOPE, times } from "./job.js";
import { contestant, printTable, race, round3 } from "./measure.js";

const trustedIssuers = [issuer.hex];
const open = { trustedIssuers, authorize: () => true, log: false };
const kernel = createKernel({ trustedIssuers });
const token = canonical(mint({ scope: SCOPE }));
const under = (type, value) => canonical(mintGrants(grant([constraint(type, value)])));
const wide = canonical(mintGrants(...times(300, (n) => grant([], { tool_name: `tool_${n}` }))));

function checking(given, makeCall, code = "capability_only") {
  return contestant(
    (serial) => [typeof given === "string" ? fresh(given) : given, makeCall(serial)],
    (inputs) => kernel.check(...inputs),
    (verdict) => verdict.code === code,
  );
}

function checks() {
  const parent = mintParent();
  const parentText = canonical(parent);
  const content = 'const é = "text";\n'.repeat(5600);
  const rows = times(1000, (id) => ({ id, name: `row ${id}`, tags: ["a", "b"], score: id / 7 }));
  const inWorkspace = under("path_prefix", "/w");
  return {
    "`load`": contestant(
      () => fresh(token),
      (text) => kernel.load(text),
      ({ problem }) => problem === null,
    ),
    "`check`, the token in base64url": checking(
      Buffer.from(token).toString("base64url"),
      callNumber,
    ),
    "`check`, the token as an object": checking(JSON.parse(token), callNumber),
    "`check`, a delegated token and its parent": checking(canonical(mintChild(parent)), () =>
      call({}, { parent: fresh(parentText) }),
    ),
    "`check`, a domain rule": checking(under("domain_glob", "*.a.test"), (serial) =>
      call({ url: fresh(`https://x.a.test/${serial}`) }),
    ),
    "`check`, a deny": checking(inWorkspace, () => call({ path: "/etc" }), "out_of_scope"),
    "`check`, 300 grants": checking(wide, () => call({}, { tool_name: "tool_299" })),
    "`check`, 100 KB of text": checking(inWorkspace, () => call({ path: "/w/a", content })),
    "`check`, 1,000 records": checking(inWorkspace, () => call({ path: "/w/a", rows })),
  };
}

function lambdaEvents() {
  const { server_id, tool_name } = callNumber(0);
  const routes = times(50, (n) => ({ method: "GET", path: `/r${n}/:id`, server_id, tool_name }));
  const handler = withCapability({ ...open, routes }, () => true);
  const httpEvent = (serial) => ({
    version: "2.0",
    rawPath: `/r40/${serial}`,
    rawQueryString: "path=/workspace/a",
    headers: { "x-chio-capability": fresh(token), host: "a.test", accept: "*/*" },
    requestContext: { http: { method: "GET" } },
  });
  const invoke = (event) => handler(event, {});
  return {
    "`withCapability`, a direct invocation": contestant(
      (serial) => ({ capability: fresh(token), ...callNumber(serial) }),
      invoke,
    ),
    "`withCapability`, an HTTP event and 50 routes": contestant(httpEvent, invoke),
  };
}

function toolList(count, type, frame) {
  const tools = times(count, (n) => ({
    name: `tool_${n}`,
    description: "Does one thing. ".repeat(7),
    inputSchema: { type: "object", properties: { path: { type: "string" } } },
  }));
  const reply = frame(JSON.stringify({ jsonrpc: "2.0", id: 1, result: { tools } }));
  const upstream = () => new Response(reply, { headers: { "content-type": type } });
  const gate = createGate({ ...open, mcp: { path: "/mcp", server_id: "s" }, upstream });
  const granted = times(Math.floor(count / 3), (n) => grant([], { tool_name: `tool_${n}` }));
  const headers = {
    "x-chio-capability": canonical(mintGrants(...granted)),
    "content-type": "application/json",
  };
  const body = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}';
  return contestant(
    () => new Request("http://gate.test/mcp", { method: "POST", headers, body }),
    async (request) => (await gate.fetch(request)).text(),
    (text) => text.includes('"tool_0"') && !text.includes(`"tool_${count - 1}"`),
  );
}

export default async function benchCalls() {
  const asEvent = (json) => `data: ${json}\n\n`;
  const results = await race(
    {
      ...checks(),
      ...lambdaEvents(),
      "The gate cuts a list of 10 tools": toolList(10, "application/json", String),
      "The gate cuts a list of 1,000 tools": toolList(1000, "application/json", String),
      "The same in an event stream": toolList(1000, "text/event-stream", asEvent),
    },
    15,
  );
  printTable(
    "Other calls with a seen token, in Node.",
    ["Call", "µs"],
    Object.entries(results).map(([name, { median }]) => [name, round3(median)]),
  );
}
