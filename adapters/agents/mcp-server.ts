// The official `McpServer`, of both versions. The guard stands where the server hands any tool its
// parsed input, so it covers each tool however it is registered or updated.

import { InputError } from "#core";
import type { LocalCaller } from "../../host/gate/caller.ts";
import type { Log } from "../../host/gate/decision-log.ts";
import { notRunReply } from "../../host/gate/mcp/not-run.ts";
import { readingOptions } from "../../host/kernel/options.ts";
import { refuseOtherFrameworks } from "./frameworks.ts";
import { type Approval, Guard, type Listed, type NotRunError } from "./guard.ts";
import { allowNextRound, answerSent, ask, type Connection, takeRound } from "./mcp-approval.ts";
import { type Context, type McpContext, type Params, proofIn, signalOf } from "./mcp-request.ts";
import type { GuardOptions } from "./options.ts";

type Handler = (request: { readonly params: Params }, context: Context) => Promise<object>;

interface Tool {
  readonly handler: { createTask(...given: unknown[]): unknown };
}

/** All but `server` are private to the SDK, so a server that lacks one is refused. */
interface Server {
  readonly server: Connection & { readonly _requestHandlers: Map<string, Handler> };
  setToolRequestHandlers(): void;
  executeToolHandler(tool: Tool, input: unknown, context: Context): unknown;
  /** Version 1 starts a task here, if the client has not asked for one. */
  handleAutomaticTaskPolling?(tool: Tool, request: unknown, context: Context): unknown;
}

/** A `tools/call` on its way through the server. */
interface Passage {
  readonly params: Params;
  caller?: LocalCaller | undefined;
  notRun?: NotRunError;
}

const GUARDED = new WeakSet<object>();
const METHODS = ["tools/list", "tools/call"];
const INVALID_PARAMS = -32602;

/** Over stdio, standard output carries the protocol. */
const toStandardError: Log = (entry) => console.error(JSON.stringify(entry));

/**
 * Guards every tool that the server is given from now on, and gives the server back. It must have none yet.
 *
 * @throws {TypeError} on a bad option, or a server that cannot be guarded.
 * @throws {InputError} on a token that covers no call, such as an expired one.
 */
export function guardMcpTools<Given extends { readonly server: object }, Context = McpContext>(
  server: Given,
  options: GuardOptions<Context>,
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
    typeof server.setToolRequestHandlers === "function" &&
    typeof server.executeToolHandler === "function";
  if (!isKnown) throw new InputError("expected an McpServer, of a version that can be guarded");
  if (GUARDED.has(server)) throw new InputError("the server is guarded already");
  // Nothing tells the SDK's handler from one of the user's, which could run a call unchecked.
  if (METHODS.some((method) => server.server._requestHandlers.has(method)))
    throw new InputError(
      "the server already handles tools. Guard it before you register any, and leave tools out of its capabilities, since that is declared for you",
    );
}

class GuardedServer {
  readonly #guard: Guard;
  readonly #server: Server;
  readonly #passages = new WeakMap<AbortSignal, Passage>();

  constructor(guard: Guard, server: Server) {
    this.#guard = guard;
    this.#server = server;
  }

  install(): void {
    const server = this.#server;
    const { executeToolHandler: execute, handleAutomaticTaskPolling: poll } = server;
    server.executeToolHandler = (tool, input, context) =>
      this.#run(input, context, () => execute.call(server, tool, input, context));
    if (poll)
      server.handleAutomaticTaskPolling = (tool, request, context) => {
        const createTask = (...given: unknown[]) =>
          this.#run(given.at(-2), context, () => tool.handler.createTask(...given));
        return poll.call(server, { ...tool, handler: { createTask } }, request, context);
      };

    const handlers = server.server._requestHandlers;
    server.setToolRequestHandlers();
    const list = handlers.get("tools/list") as Handler;
    const call = handlers.get("tools/call") as Handler;
    handlers.set("tools/list", (request, context) => this.#list(list, request, context));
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
    const passage: Passage = { params };
    this.#passages.set(signalOf(context), passage);
    if (guard.isUnguarded(params.name)) return call(request, context);

    passage.caller = await guard.identify(context);
    const { verified } = passage.caller;
    try {
      // Such a caller is denied before any schema runs, and learns nothing of the tool.
      if (!verified || !guard.couldCall(verified, params.name))
        await this.#run(params.arguments, context, () => undefined);
      const result = await call(request, context);
      if (!passage.notRun) return result;
    } catch (error) {
      if (!passage.notRun) throw error;
    }
    const reply = notRunReply(params, passage.notRun.message, passage.notRun.verdict);
    if ("result" in reply) return reply.result;
    throw Object.assign(new Error(), reply.error);
  }

  /** @throws {NotRunError}, which the SDK would turn into a bare text, so the passage keeps it. */
  async #run(input: unknown, context: Context, execute: () => unknown): Promise<unknown> {
    const guard = this.#guard;
    const signal = signalOf(context);
    const passage = this.#passages.get(signal);
    if (passage === undefined) throw new TypeError("guardMcpTools: this call came by another way");
    const { params } = passage;
    if (guard.isUnguarded(params.name)) return execute();

    let caller: LocalCaller | undefined = passage.caller ?? (await guard.identify(context));
    // A further round may come minutes later.
    passage.caller = undefined;
    const request = caller.verified && { guard, token: caller.verified, params, context };
    const round = request && takeRound(request);
    const invocation = { name: params.name, input, context, signal };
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
    const result = await guard.run(
      {
        ...invocation,
        caller,
        approval,
        sent: { proof: proofIn(params, context), arguments: params.arguments ?? {} },
        round: async () => round,
      },
      execute,
      (notRun) => {
        passage.notRun = notRun;
        throw notRun;
      },
    );
    if (request && Object(result).resultType === "input_required") allowNextRound(request);
    return result;
  }
}

function rpcError(message: string): Error {
  return Object.assign(new Error(message), { code: INVALID_PARAMS });
}
