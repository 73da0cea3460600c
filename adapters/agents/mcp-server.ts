// The official `McpServer`, of both versions. Nothing tells the SDK's handler for `tools/call` from
// one of the user's, so a call is parsed and decided first, and the handler gets what was checked.

import { type ExaminedToken, InputError, isPlainObject } from "#core";
import type { LocalCaller } from "../../host/gate/caller.ts";
import type { Log } from "../../host/gate/decision-log.ts";
import { NOT_RUN, notRunReply } from "../../host/gate/mcp/not-run.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import { readingOptions } from "../../host/kernel/options.ts";
import { refuseOtherFrameworks } from "./frameworks.ts";
import { type Approval, Guard, type Listed, type NotRunError } from "./guard.ts";
import {
  allowNextRound,
  answerSent,
  ask,
  type Connection,
  type ToolRequest,
  takeRound,
} from "./mcp-approval.ts";
import { type Context, type McpContext, type Params, proofIn, signalOf } from "./mcp-request.ts";
import type { GuardOptions } from "./options.ts";

type Handler = (request: { readonly params: Params }, context: Context) => Promise<object>;

interface Tool {
  readonly handler: { createTask(...given: unknown[]): unknown };
}

/** All but `server` are private to the SDK, so a server that lacks one is refused. */
interface Server {
  readonly server: Connection & { readonly _requestHandlers: Map<string, Handler> };
  readonly _registeredTools: Readonly<Record<string, Tool>>;
  setToolRequestHandlers(): void;
  validateToolInput(tool: Tool, args: unknown, name: string): Promise<unknown>;
  executeToolHandler(tool: Tool, input: unknown, context: Context): unknown;
  /** Version 1 starts a task here, if the client has not asked for one. */
  handleAutomaticTaskPolling?(tool: Tool, request: unknown, context: Context): unknown;
}

/** A `tools/call` on its way through the server. */
interface Passage {
  readonly params: Params;
  /** Unset if none of that name is registered. A handler of the user's may serve it all the same. */
  readonly tool: Tool | undefined;
  /** What is checked, and what the tool gets. */
  input: unknown;
  /** The first run stands on the decision that let the handler start. Any other needs its own. */
  stage: "decided" | "started" | "asking";
  token?: ExaminedToken | undefined;
  notRun?: NotRunError | undefined;
}

const GUARDED = new WeakSet<object>();
const METHODS = ["tools/list", "tools/call"];
const INVALID_PARAMS = -32602;
const CHANGED = new RequestError(
  400,
  "arguments_changed",
  "the server changed this call after it was checked",
);

/** Over stdio, standard output carries the protocol. */
const toStandardError: Log = (entry) => console.error(JSON.stringify(entry));

/**
 * Guards the server's tools, present and future, and gives the server back. Call it before `connect`.
 *
 * @throws {TypeError} on a bad option, or a server that cannot be guarded.
 * @throws {InputError} on a token that covers no call, such as an expired one.
 */
export function guardMcpTools<Given extends { readonly server: object }, Context = McpContext>(
  server: Given,
  options: GuardOptions<Context, McpContext>,
): Given {
  refuseOtherFrameworks("guardMcpTools", server);
  const own = server as unknown as Server;
  const guard = new Guard("guardMcpTools", { ...options, log: options?.log ?? toStandardError });
  readingOptions("guardMcpTools", () => checkServer(own));
  new GuardedServer(guard, own).install();
  GUARDED.add(own);
  return server;
}

/** @throws {InputError} */
function checkServer(server: Server): void {
  const isKnown =
    server?.server?._requestHandlers instanceof Map &&
    server._registeredTools !== undefined &&
    typeof server.setToolRequestHandlers === "function" &&
    typeof server.validateToolInput === "function" &&
    typeof server.executeToolHandler === "function";
  if (!isKnown) throw new InputError("expected an McpServer, of a version that can be guarded");
  if (GUARDED.has(server)) throw new InputError("the server is guarded already");
}

class GuardedServer {
  readonly #guard: Guard;
  readonly #server: Server;
  readonly #parse: Server["validateToolInput"];
  readonly #passages = new WeakMap<AbortSignal, Passage>();

  constructor(guard: Guard, server: Server) {
    this.#guard = guard;
    this.#server = server;
    this.#parse = server.validateToolInput.bind(server);
  }

  install(): void {
    const server = this.#server;
    const { executeToolHandler: execute, handleAutomaticTaskPolling: poll } = server;
    // The handler's arguments are parsed already, and no transform may run twice.
    server.validateToolInput = async (_, args) => args;
    server.executeToolHandler = (tool, args, context) =>
      this.#execute(tool, args, context, (input) => execute.call(server, tool, input, context));
    if (poll)
      server.handleAutomaticTaskPolling = (tool, request, context) => {
        const createTask = (...given: unknown[]) =>
          this.#execute(tool, given.at(-2), context, (input) =>
            tool.handler.createTask(...(input === undefined ? [] : [input]), given.at(-1)),
          );
        return poll.call(server, { ...tool, handler: { createTask } }, request, context);
      };

    const handlers = server.server._requestHandlers;
    if (!handlers.has("tools/call")) server.setToolRequestHandlers();
    const list = handlers.get("tools/list");
    const call = handlers.get("tools/call") as Handler;
    if (list) handlers.set("tools/list", (request, context) => this.#list(list, request, context));
    handlers.set("tools/call", (request, context) => this.#call(call, request, context));
    handlers.set = (method, handler) => {
      if (METHODS.includes(method))
        throw new TypeError(`guardMcpTools: a new handler for ${method} would not be guarded`);
      return Map.prototype.set.call(handlers, method, handler);
    };
  }

  async #list(list: Handler, ...[request, context]: Parameters<Handler>): Promise<object> {
    const guard = this.#guard;
    const { verified, rejection } = await guard.identify(context);
    if (!verified) throw rpcError(`no tools are listed: ${rejection?.reason}`);
    const result = (await list(request, context)) as { readonly tools: Listed[] };
    const tools = guard.offer(result.tools, verified);
    // No cache may give one token's list to another.
    return { ...result, tools, ...("mcpReq" in context && { cacheScope: "private" }) };
  }

  async #call(call: Handler, ...[request, context]: Parameters<Handler>): Promise<object> {
    const guard = this.#guard;
    const { params } = request;
    if (typeof params?.name !== "string") throw rpcError("tools/call needs the name of a tool");
    const { name, arguments: args = {} } = params;
    if (!isPlainObject(args)) throw rpcError("the arguments of tools/call must be an object");
    const tools = this.#server._registeredTools;
    const tool = Object.hasOwn(tools, name) ? tools[name] : undefined;
    const passage: Passage = { params, tool, input: args, stage: "decided" };
    this.#passages.set(signalOf(context), passage);
    if (guard.isUnguarded(name)) return call(request, context);

    const caller = await guard.identify(context);
    passage.token = caller.verified;
    try {
      // Any other caller is denied before a schema runs, and learns nothing of the tool.
      if (tool && caller.verified && guard.couldCall(caller.verified, name))
        passage.input = await this.#parse(tool, args, name);
    } catch (error) {
      // As the SDK answers.
      const text = error instanceof Error ? error.message : `${error}`;
      if (params.task !== undefined) throw rpcError(text);
      return { content: [{ type: "text", text }], isError: true };
    }
    try {
      const handle = (checked: unknown) =>
        call({ ...request, params: { ...params, arguments: checked } }, context);
      const result = await this.#decide(passage, context, caller, handle, (notRun) => {
        passage.notRun = notRun;
        throw notRun;
      });
      if (!passage.notRun) return result as object;
    } catch (error) {
      if (!passage.notRun) throw error;
    }
    const reply = notRunReply(params, passage.notRun.message, passage.notRun.verdict);
    if ("result" in reply) return reply.result;
    throw Object.assign(new Error(), reply.error);
  }

  /** The handler is about to run a tool. The SDK turns what this throws into a bare text. */
  async #execute(
    tool: Tool,
    args: unknown,
    context: Context,
    execute: (input: unknown) => unknown,
  ): Promise<unknown> {
    const guard = this.#guard;
    const passage = this.#passages.get(signalOf(context));
    if (passage === undefined) throw new TypeError("guardMcpTools: this call came by another way");
    const { params, input, stage, token } = passage;
    if (tool === passage.tool && guard.isUnguarded(params.name))
      return execute(await this.#parse(tool, args, params.name));

    const refuse = (notRun: NotRunError): never => {
      if (stage === "started")
        throw new Error(notRun.message.replace(NOT_RUN, "This call ran, and was not repeated: "));
      passage.notRun = notRun;
      throw notRun;
    };
    const run = async (): Promise<unknown> => {
      passage.stage = "started";
      passage.notRun = undefined;
      const result = await execute(input);
      if (asksForInput(result)) passage.stage = "asking";
      return result;
    };
    if (tool !== passage.tool || !guard.isSame(input, args))
      refuse(guard.unchecked(params.name, CHANGED));
    if (stage === "decided") return withRounds(token && { guard, token, params, context }, run());
    return this.#decide(passage, context, await guard.identify(context), run, refuse);
  }

  /** Asks the person if need be, and then the authority. */
  async #decide(
    { params, input }: Passage,
    context: Context,
    known: LocalCaller,
    execute: (checked: unknown) => Promise<unknown>,
    refuse: (notRun: NotRunError) => never,
  ): Promise<unknown> {
    const guard = this.#guard;
    const request = known.verified && { guard, token: known.verified, params, context };
    const round = request && takeRound(request);
    const invocation = { name: params.name, input, context, signal: signalOf(context) };
    let caller: LocalCaller | undefined = known;
    let approval: Approval | undefined = round
      ? { id: round.nonce }
      : request && answerSent(request);
    const question = approval ? undefined : await guard.question({ ...invocation, caller });
    if (request && question) {
      const answer = await ask(request, this.#server.server, question);
      if ("result" in answer) return answer.result;
      approval = answer;
      // The token may have been renewed while the person thought.
      caller = undefined;
    }
    const sent = { proof: proofIn(params, context), arguments: params.arguments ?? {} };
    return guard.run(
      { ...invocation, caller, approval, sent, round: async () => round },
      (checked) => withRounds(request, execute(checked)),
      refuse,
    );
  }
}

async function withRounds(request: ToolRequest | undefined, run: Promise<unknown>) {
  const result = await run;
  if (request && asksForInput(result)) allowNextRound(request);
  return result;
}

function asksForInput(result: unknown): boolean {
  return Object(result).resultType === "input_required";
}

function rpcError(message: string): Error {
  return Object.assign(new Error(message), { code: INVALID_PARAMS });
}
