import { InputError, list, optional, record, text, withDefault } from "#core";
import { backend } from "#platform";
import type { Checker } from "../kernel/checker.ts";
import { createChecker, type Kernel, kernelOf } from "../kernel/kernel.ts";
import type { KernelOptions } from "../kernel/options.ts";
import { callback, matching, wholeNumber } from "../kernel/shapes.ts";
import type { ShellAddress } from "../shell-client/connection.ts";
import { splitOptions } from "./adapter-options.ts";
import { AUTHORITY_FIELDS, type AuthorityOptions, type Authorize } from "./authority.ts";
import { type Log, logOption } from "./decision-log.ts";
import { Cors, type CorsOptions } from "./fetch/cors.ts";
import { type Upstream, upstreamOption } from "./fetch/upstream.ts";
import { defaultMemoryBytes } from "./http/json-body.ts";
import { type Route, Routes } from "./http/routes.ts";
import { Sealer } from "./mcp/sealer.ts";
import { Tasks } from "./mcp/tasks.ts";
import { mediatorOption, withCumulative } from "./mediator.ts";

export interface McpOptions {
  /** Where MCP is served, such as `/mcp`. */
  readonly path: string;
  /** The server that grants name. */
  readonly server_id: string;
  /** Further methods that any valid token may use. Resources and prompts still need their grants. */
  readonly methods?: readonly string[];
  /** At least 32 characters. Lets a session or a task outlive its token on every instance of the gate. */
  readonly sessionSecret?: string;
}

export interface GateOptions extends KernelOptions, AuthorityOptions {
  readonly routes?: readonly Route[];
  readonly mcp?: McpOptions;
  /** The authority. `request` is the client's, with its body already read. */
  readonly authorize?: Authorize<{ readonly request: Request }>;
  /** In place of `authorize`: the shell, which then decides each call and runs it. */
  readonly mediator?: ShellAddress;
  /** Where an authorized request goes. With a `mediator`, only MCP's handshake and lists do. */
  readonly upstream?: Upstream;
  /** The memory that request bodies must fit in together. Default 128 MiB, which a Worker has. */
  readonly memoryBytes?: number;
  /** Default: no other origin. */
  readonly cors?: CorsOptions;
  /** Takes each decision. Default: a line of JSON on the console; `false` for none. */
  readonly log?: Log | false;
}

const FIELDS = {
  ...AUTHORITY_FIELDS,
  routes: Routes,
  mcp: optional(
    record({
      path: matching(/^\/[\w.~/-]*$/, "a path such as /mcp"),
      server_id: text,
      methods: withDefault(list(text), []),
      sessionSecret: optional(matching(/^.{32}/s, "at least 32 characters")),
    }),
  ),
  authorize: optional(callback<NonNullable<GateOptions["authorize"]>>),
  mediator: optional(mediatorOption),
  upstream: optional(upstreamOption),
  memoryBytes: optional(wholeNumber),
  cors: optional(Cors),
  log: logOption,
};

/** The options, checked, with what the gate keeps between requests. */
export type GateSettings = ReturnType<typeof splitOptions<typeof FIELDS>>[0] & {
  readonly kernel: Kernel;
  readonly checker: Checker;
  /** With a mediator: as `checker`, but it also verifies tokens with a cumulative threshold. */
  readonly cumulativeChecker: Checker | undefined;
  readonly memoryBytes: number;
  readonly sessions: Sealer;
  readonly tasks: Tasks;
  readonly opaqueArguments: KernelOptions["opaqueArguments"];
};

/** @throws {InputError}, or a `TypeError` for a bad option of the kernel's. */
export function readGateSettings(options: GateOptions): GateSettings {
  const [own, kernelOptions] = splitOptions(FIELDS, options);
  if (own.mediator && own.authorize) throw new InputError("give authorize or mediator, not both");
  if (own.mediator && own.mcp && !own.upstream)
    throw new InputError("mcp needs an upstream, to answer the handshake and the lists");
  if (own.mediator && own.routes.some(({ opaque }) => opaque))
    throw new InputError("a mediator takes only JSON, so no route can be opaque");
  if (own.upstream && !own.authorize && !own.mediator)
    throw new InputError(
      "upstream needs an authority, since a token alone runs nothing: give authorize or mediator",
    );
  if (own.authorize && !own.upstream)
    throw new InputError("authorize needs an upstream, for the calls that it approves");
  const checker = createChecker(backend, kernelOptions);
  const secret = own.mcp?.sessionSecret;
  return {
    ...own,
    kernel: kernelOf(checker),
    checker,
    cumulativeChecker: own.mediator
      ? createChecker(backend, withCumulative(kernelOptions))
      : undefined,
    memoryBytes: own.memoryBytes ?? defaultMemoryBytes(checker.settings.limits.argumentBytes),
    sessions: new Sealer("session", secret),
    tasks: new Tasks(secret),
    opaqueArguments: structuredClone(kernelOptions.opaqueArguments),
  };
}
