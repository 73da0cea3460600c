import { generateText, simulateReadableStream, streamText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { guardTools, NotRunError } from "capgate/agents";
import { createKernel } from "capgate/browser";
import { expect, test, vi } from "vitest";
import { canonical, grant, issuer, mintChild, mintParent } from "../support/tokens.ts";
import { aiModel, answered, INSIDE, OUTSIDE, optionsWith, PATH, tokenFor } from "./support.ts";

const readTool = (members) => tool({ inputSchema: PATH, execute: () => "ran", ...members });
const guarded = (members, options) => guardTools({ read: readTool(members) }, optionsWith(options));
const ASKING = { token: tokenFor({ ask: true }) };
const DIRECT = { toolCallId: "a", messages: [] };

test.each([
  [{ authorize: undefined }, /authorize/],
  [{ kernel: { check: () => true } }, /a kernel, as createKernel gave it/],
  [{ token: Promise.resolve("") }, /await the token/],
  [{ token: undefined }, /a token, or a function/],
  [{ token: "junk!" }, /the token covers no call: invalid capability token/],
  [{ serverId: "s" }, /unknown field/],
])("%j is refused by name", (options, message) => {
  expect(() => guarded({}, options)).toThrow(message);
});

test("with or without await, the tools are there, and a forged token runs none", async () => {
  const kernel = createKernel({ trustedIssuers: [issuer.hex] });
  const tools = guarded({}, { kernel, token: tokenFor().replace("/workspace", "/etc") });
  expect(await tools).toBe(tools);
  const error = await tools.read.execute(OUTSIDE, DIRECT).catch((thrown) => thrown);
  expect([error instanceof NotRunError, error.code]).toEqual([true, "invalid_signature"]);
});

test("a token that covers none of the tools is logged", () => {
  const log = vi.fn();
  expect(guarded({}, { server_id: "other", log })).toEqual({});
  expect(log.mock.calls).toMatchObject([[{ code: "no_tools", server_id: "other" }]]);
});

test("a delegated token of Chio's schema works with its parent", async () => {
  const parent = mintParent();
  const token = canonical(mintChild(parent, { scope: { grants: [grant()] } }));
  const { t } = guardTools({ t: readTool() }, optionsWith({ token, parent }));
  expect(await t.execute(INSIDE, DIRECT)).toBe("ran");
});

test("a tool without execute is refused, unless it is named as unguarded", () => {
  const tools = { search: readTool({ execute: undefined }) };
  expect(() => guardTools(tools, optionsWith())).toThrow(
    /cannot guard "search": it has no execute/,
  );
  expect(guardTools(tools, optionsWith({ unguarded: ["search"] })).search).toBe(tools.search);
});

async function streamed(tools, args) {
  const chunks = [
    { type: "tool-call", toolCallId: "a", toolName: "read", input: JSON.stringify(args) },
    {
      type: "finish",
      finishReason: { unified: "tool-calls" },
      usage: { inputTokens: {}, outputTokens: {} },
    },
  ];
  const doStream = async () => ({ stream: simulateReadableStream({ chunks }) });
  const model = new MockLanguageModelV3({ doStream });
  const outputs = [];
  for await (const part of streamText({ model, tools, prompt: "go" }).fullStream)
    if (/^tool-(result|error)/.test(part.type)) outputs.push(part.output ?? part.error.code);
  return outputs;
}

test("a generator streams, and no other tool does", async () => {
  async function* execute() {
    yield* ["half", "all"];
  }
  expect(await streamed(guarded({ execute }), INSIDE)).toEqual(["half", "all", "all"]);
  expect(await streamed(guarded({ execute }), OUTSIDE)).toEqual(["out_of_scope"]);
  expect(await streamed(guarded(), INSIDE)).toEqual(["ran"]);
  const indirect = guarded({ execute: () => execute() });
  for (const _ of [1, 2]) expect(await streamed(indirect, INSIDE)).toEqual(["all"]);
  const page = { items: ["half"], [Symbol.asyncIterator]: execute };
  expect(await streamed(guarded({ execute: async () => page }), INSIDE)).toEqual([page]);
});

test("toModelOutput gets outputs and no denial, and functions get the SDK's options", async () => {
  const toModelOutput = vi.fn(({ output }) => ({ type: "text", value: `${output}!` }));
  const token = ({ experimental_context }) => experimental_context.token;
  const authorize = ({ context }) => context.experimental_context.isAdmin;
  const tools = guarded({ toModelOutput }, { token, authorize });
  const outputFor = async (isAdmin) => {
    const experimental_context = { token: tokenFor(), isAdmin };
    const settings = { model: aiModel("read", INSIDE), tools, experimental_context };
    const { response } = await generateText({ ...settings, prompt: "go" });
    return response.messages.at(-1).content[0].output;
  };
  expect(await outputFor(false)).toMatchObject({ type: "error-text" });
  expect(toModelOutput).not.toHaveBeenCalled();
  expect(await outputFor(true)).toEqual({ type: "text", value: "ran!" });
});

test("the tool gets the abort signal, and does not start once that has fired", async () => {
  const controller = new AbortController();
  const context = { ...DIRECT, abortSignal: controller.signal };
  const execute = (_, { abortSignal }) => abortSignal;
  expect(await guarded({ execute }).read.execute(INSIDE, context)).toBe(controller.signal);
  const { read } = guarded({}, { authorize: () => controller.abort() ?? true });
  await expect(read.execute(INSIDE, context)).rejects.toMatchObject({ code: "cancelled" });
});

test.each([true, ({ path }) => path === INSIDE.path])(
  "a tool's own needsApproval stays, and one yes serves the token too",
  async (needsApproval) => {
    for (const options of [{}, ASKING, { token: () => tokenFor() }]) {
      const execute = vi.fn();
      const tools = guarded({ needsApproval, execute }, options);
      const settings = { model: aiModel("read", INSIDE), tools };
      const asked = await generateText({ ...settings, prompt: "go" });
      expect(execute).not.toHaveBeenCalled();
      await generateText({ ...settings, messages: answered(asked, true) });
      expect(execute).toHaveBeenCalledOnce();
    }
  },
);

test("a yes is for one run of one call, even if the tools are guarded anew", async () => {
  const execute = vi.fn();
  const options = optionsWith(ASKING);
  const tools = () => guardTools({ read: readTool({ execute }) }, options);
  const model = aiModel("read", INSIDE);
  const asked = await generateText({ model, tools: tools(), prompt: "go" });
  const messages = answered(asked, true);
  const { toolCallId } = asked.toolCalls[0];
  for (const [input, context] of [
    [INSIDE, undefined],
    [INSIDE, { messages, toolCallId: "another" }],
    [{ path: "/workspace/b" }, { messages, toolCallId }],
    [INSIDE, { messages: answered(asked, false), toolCallId }],
    [INSIDE, { messages: [...messages, { role: "user", content: "again" }], toolCallId }],
  ])
    await expect(tools().read.execute(input, context)).rejects.toThrow(/needs approval/);

  await generateText({ model, tools: tools(), messages });
  await generateText({ model, tools: tools(), messages });
  expect(execute).toHaveBeenCalledOnce();
  expect(JSON.stringify(model.doGenerateCalls.at(-1).prompt)).toContain("used by an earlier run");
});

test("with the SDK's secret, a client cannot change what was approved", async () => {
  const execute = vi.fn();
  const settings = {
    model: aiModel("read", INSIDE),
    tools: guarded({ execute }, ASKING),
    experimental_toolApprovalSecret: "a secret of the test's own making",
  };
  const messages = answered(await generateText({ ...settings, prompt: "go" }), true);
  const edited = JSON.parse(JSON.stringify(messages).replaceAll("/workspace/a", "/workspace/b"));
  await expect(generateText({ ...settings, messages: edited })).rejects.toThrow(/signature/);
  await generateText({ ...settings, messages });
  expect(execute.mock.calls.map(([input]) => input)).toEqual([INSIDE]);
});

test("arguments that cannot be checked are a result too", async () => {
  const { read } = guarded({}, { token: tokenFor({ arguments: undefined }) });
  const cycle = {};
  cycle.self = cycle;
  for (const input of [cycle, { run() {} }, { id: 1, ID: 2 }, { count: Number.NaN }])
    await expect(read.execute(input, DIRECT)).rejects.toThrow(/^Not run: /);
});
