// The one guard. Each framework's file translates its tools and calls for this one, which takes
// every call through the pipeline.

import { BoundedMap, type ExaminedToken, hashJson, InputError, quoteName, readClock } from "#core";
import { backend } from "#platform";
import type { Authority, Evidence, Refusal } from "../../host/authority/contract.ts";
import { needsProof } from "../../host/authority/possession.ts";
import { isAuthorityObject } from "../../host/gate/authority.ts";
import { kernelParts, type LocalCaller } from "../../host/gate/caller.ts";
import { logEntry } from "../../host/gate/decision-log.ts";
import { notApproved } from "../../host/gate/mcp/elicitation.ts";
import { NOT_RUN, notRunText } from "../../host/gate/mcp/not-run.ts";
import { withRulesDescribed } from "../../host/gate/mcp/tool-descriptions.ts";
import { reportedVerdict, type Stopped } from "../../host/gate/outcome.ts";
import { decideCall } from "../../host/gate/pipeline.ts";
import type { Pipeline } from "../../host/gate/pipeline-input.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import type { Call } from "../../host/kernel/call.ts";
import type { Checker } from "../../host/kernel/checker.ts";
import type { WireVerdict } from "../../host/kernel/wire-verdict.ts";
import { argumentsOf, readsAs } from "./arguments.ts";
import { Proofs, type SentProof } from "./proofs.ts";
import { readSettings, type Settings } from "./settings.ts";

/** A call that did not run. Its message is for the model. */
export class NotRunError extends Error {
  override name = "NotRunError";
  /** The verdict's, the authority's, or that of arguments which cannot be checked. */
  readonly code: string;
  /** Unset if the arguments cannot be checked. */
  readonly verdict: Omit<WireVerdict, "code"> | undefined;

  constructor(message: string, code: string, verdict?: Omit<WireVerdict, "code">) {
    super(message);
    this.code = code;
    this.verdict = verdict;
  }

  /** The AI SDK gives a model some errors as JSON. */
  toJSON(): string {
    return this.message;
  }
}

/** A person's yes, under a name by which it can be used once; or why there is none. */
export type Approval = { readonly id: string } | Refusal;

/** A tool's call, as the framework is about to make it. */
export interface Invocation {
  readonly name: string;
  /** What the tool gets, after defaults and transforms. */
  readonly input: unknown;
  readonly context: unknown;
  readonly round?: Evidence["round"];
  /** Set if `identify` has just been asked. */
  readonly caller?: LocalCaller | undefined;
  readonly signal?: AbortSignal | undefined;
  /**
   * The answer to a question that was put, of which a no stands whatever the token has become. Or a
   * function that looks for one in the framework's records, if the call needs it.
   */
  readonly approval?: Approval | (() => Approval) | undefined;
  readonly sent?: SentProof | undefined;
}

/** A tool as MCP lists it. */
export type Listed = {
  readonly name: string;
  readonly description?: string | undefined;
  readonly inputSchema?: unknown;
};

type Context = { readonly context: unknown };

const USED = notApproved("and the approval that it has was used by an earlier run of this call");
/** A model that read "Not run" would try again what may have been done. */
const NOT_REPEATED =
  "Not repeated: this call's approval was used by an earlier run, so it may already have taken effect. Tell the user, rather than calling it again.";

const MOST_REMEMBERED = 65_536;
/** By kernel, since tools are often guarded anew for each request. */
const MEMORIES = new WeakMap<Checker, BoundedMap<string, unknown>>();

const header = (): undefined => undefined;

export class Guard {
  /** What the token says, unless a function gives it. */
  readonly fixed: ExaminedToken | undefined;
  /** What one request has to know of an earlier one, such as that an approval was used. */
  readonly memory: BoundedMap<string, unknown>;
  readonly #functionName: string;
  readonly #settings: Settings;
  readonly #gate: Pipeline<Context>;
  readonly #authority: Authority<Context>;
  readonly #proofs: Proofs;

  /** @throws as `readSettings` does. */
  constructor(functionName: string, options: unknown) {
    const settings = readSettings(functionName, options);
    const { kernel: usual, authorize, enforces, authorizeTimeoutMs, log } = settings;
    this.#functionName = functionName;
    this.#settings = settings;
    this.#proofs = new Proofs(settings.key);
    this.fixed = settings.fixed;
    this.memory = MEMORIES.get(usual) ?? new BoundedMap(MOST_REMEMBERED);
    MEMORIES.set(usual, this.memory);
    this.#authority = isAuthorityObject(authorize) ? authorize : asObject(authorize, enforces);
    this.#gate = { enforces, authorizeTimeoutMs, log, ...kernelParts(usual) };
  }

  /** Unix seconds. */
  now(): number {
    return readClock(this.#gate.clock);
  }

  isUnguarded(name: string): boolean {
    return this.#settings.unguarded.includes(name);
  }

  /** For a tool whose calls would not come through here. */
  cannotGuard(name: string, why: string): TypeError {
    const remedy = "Leave it out, or name it in unguarded to offer it unchecked";
    return new TypeError(
      `${this.#functionName}: cannot guard ${quoteName(name)}: ${why}. ${remedy}`,
    );
  }

  async identify(context: unknown): Promise<LocalCaller> {
    const token = (await this.#valueOf("token", context)) ?? "";
    const parent = (await this.#valueOf("parent", context)) ?? undefined;
    return (await this.#gate.identify(token, { parent })) as LocalCaller;
  }

  couldCall(token: ExaminedToken, name: string): boolean {
    return token.matcher.couldMatch(this.#settings.server_id, name);
  }

  /** The tools that the token could call, with its rules described. All, if the token is not known. */
  offer<Tool extends Listed>(tools: readonly Tool[], token = this.fixed): Tool[] {
    if (token === undefined) return [...tools];
    const { server_id, log } = this.#settings;
    const usable = tools.filter(
      ({ name }) => this.isUnguarded(name) || this.couldCall(token, name),
    );
    if (usable.length === 0 && tools.length > 0) {
      const message = "The token covers none of the tools. Check server_id and the tools' names";
      log({ ...logEntry("refused", { code: "no_tools" }, { server_id }), message });
    }
    const described = withRulesDescribed(usable, token, { server_id }) as Tool[];
    return usable.map((tool, at) => (this.isUnguarded(tool.name) ? tool : (described[at] as Tool)));
  }

  /** Whether some call of this tool could need the framework's approval step. */
  mayAsk(name: string, token = this.fixed): boolean {
    if (this.#authority.enforces.includes("approval")) return false;
    if (token === undefined) return true;
    return token.lineage.some(({ matcher }) =>
      matcher.usableAmong(matcher.applying(this.#settings.server_id, name)).some(({ ask }) => ask),
    );
  }

  /** The call to put to a person, if the token wants that. It asks no authority, and logs nothing. */
  async question({ name, input, context, caller: known }: Invocation): Promise<Call | undefined> {
    if (!this.mayAsk(name)) return undefined;
    const caller = known ?? (await this.identify(context));
    if (!caller.verified || !this.mayAsk(name, caller.verified)) return undefined;
    const authorize = asObject(() => false, [...this.#authority.enforces, "approval"]);
    const gate = { ...this.#gate, authorize, log: () => undefined };
    try {
      const call = this.#callOf(name, input, caller);
      const decision = await decideCall({ gate, caller, header, context: { context } }, call);
      const isOpen = decision.outcome === "declined" && needsApproval(decision.verdict);
      return isOpen ? call : undefined;
    } catch (error) {
      // `run` will meet it too, and tell the model.
      if (isOfArguments(error)) return undefined;
      throw error;
    }
  }

  /** Decides the call, and then calls one of the two functions. Nothing is awaited between check and run. */
  async run<Result>(
    invocation: Invocation,
    execute: (checked: unknown) => Result,
    refuse: (notRun: NotRunError) => Result,
  ): Promise<Awaited<Result>> {
    const { name, input, context, signal, round } = invocation;
    const caller = invocation.caller ?? (await this.identify(context));
    let notRun: NotRunError | undefined;
    let checked: unknown;
    try {
      const call = this.#callOf(name, input, caller);
      checked = call.arguments;
      const gate = { ...this.#gate, authorize: this.#authorityFor(invocation) };
      const isCancelled = (): boolean => signal?.aborted === true;
      const exchange = { gate, caller, header, context: { context } };
      const decision = await decideCall(exchange, call, { isCancelled, round });
      if (!decision.mayRun) {
        // This host has no mediator.
        const verdict = reportedVerdict(decision as Stopped);
        const isRepeat = (decision as Stopped).refusal?.message === USED.message;
        const text = isRepeat ? NOT_REPEATED : notRunText(decision as Stopped, caller, call);
        notRun = new NotRunError(text, verdict.code, verdict);
      } else if (!readsAs(input, call.arguments, gate.limits.nesting))
        throw new RequestError(400, "arguments_changed", "its arguments changed while it waited");
    } catch (error) {
      if (!isOfArguments(error)) throw error;
      notRun = this.unchecked(name, error);
    }
    return await (notRun ? refuse(notRun) : execute(checked));
  }

  /** Logs a call whose arguments cannot be checked, or are not those that were. */
  unchecked(tool_name: string, error: InputError | RequestError): NotRunError {
    const code = error instanceof RequestError ? error.code : "malformed_call";
    this.#gate.log(
      logEntry("refused", { code }, { server_id: this.#settings.server_id, tool_name }),
    );
    return new NotRunError(`${NOT_RUN}${error.message}.`, code);
  }

  /** Whether the rules would read the two inputs alike. @throws {InputError} */
  isSame(input: unknown, other: unknown): boolean {
    const { nesting } = this.#gate.limits;
    return readsAs(input, argumentsOf(other, nesting), nesting);
  }

  /** A name in `memory` for something about this server. */
  nameOf(...parts: readonly unknown[]): string {
    return hashJson(backend, [this.#settings.server_id, ...parts]);
  }

  /** Frameworks pass an error's message on to a model or a client, and this one could quote a secret. */
  async #valueOf(option: "token" | "parent", context: unknown) {
    const { [option]: source, server_id, log } = this.#settings;
    try {
      return typeof source === "function" ? await source(context) : source;
    } catch (cause) {
      const message = `${this.#functionName}: the function given as ${option} threw an error`;
      log({ ...logEntry("refused", { code: "token_failed" }, { server_id }), message });
      throw new Error(message, { cause });
    }
  }

  #callOf(tool_name: string, input: unknown, { claims }: LocalCaller): Call {
    const args = argumentsOf(input, this.#gate.limits.nesting);
    return { server_id: this.#settings.server_id, tool_name, arguments: args, ...claims };
  }

  /** The user's authority, with the person's answer before it unless it asks for itself. */
  #authorityFor({ approval, sent }: Invocation): Authority<Context> {
    const authority = this.#authority;
    const { enforces, timeoutMs } = authority;
    const answer = enforces.includes("approval") ? undefined : approval;
    return {
      enforces: answer ? [...enforces, "approval"] : enforces,
      timeoutMs,
      decide: (given, evidence) => {
        if (typeof answer === "object" && !("id" in answer)) return answer;
        let question = given;
        if (answer && needsApproval(given.verdict)) {
          const refusal = this.#spend(typeof answer === "function" ? answer() : answer);
          if (refusal) return refusal;
          const unenforced = given.verdict.unenforced.filter((name) => name !== "approval");
          question = { ...given, verdict: { ...given.verdict, unenforced } };
        }
        if (!needsProof(question.verdict)) return authority.decide(question, evidence);
        return this.#proofs.present(sent, evidence, (proved) => authority.decide(question, proved));
      },
    };
  }

  #spend(approval: Approval): Refusal | undefined {
    if (!("id" in approval)) return approval;
    if (this.memory.get(approval.id) === USED) return USED;
    this.memory.set(approval.id, USED);
    return undefined;
  }
}

function asObject(
  authorize: Exclude<Settings["authorize"], Authority<Context>>,
  enforces: Settings["enforces"],
): Authority<Context> {
  return { enforces, decide: async (question) => (await authorize(question)) === true };
}

function needsApproval({ unenforced }: WireVerdict): boolean {
  return unenforced.some((name) => name === "approval");
}

function isOfArguments(error: unknown): error is InputError | RequestError {
  return error instanceof InputError || error instanceof RequestError;
}
