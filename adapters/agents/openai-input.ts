// The OpenAI Agents SDK parses a tool's input inside `invoke`, and shows the result only to a callback
// that it calls just before `execute`. A callback that throws therefore parses without running.
//
// That is no public contract. So it is first tried on a harmless tool of the same SDK, and then used
// only on an `invoke` with that tool's very code.

export type Details = Readonly<Record<PropertyKey, unknown>> & {
  readonly toolCall?: { readonly callId: string; readonly arguments: string };
  readonly signal?: AbortSignal;
};

export interface FunctionTool {
  readonly type: string;
  readonly name: string;
  readonly description: string;
  readonly parameters: unknown;
  readonly deferLoading?: boolean;
  readonly outputSchema?: unknown;
  readonly errorFunction?: ((context: unknown, error: Error, details?: Details) => unknown) | null;
  invoke(context: unknown, text: string, details?: Details): Promise<unknown>;
  needsApproval(context: unknown, input: unknown, callId?: string): Promise<boolean>;
}

/** What the tool would get, or what it answers to text that it cannot parse. */
export type Parsed = { readonly input: unknown } | { readonly output: unknown };

const CALLBACK = "openai.agents.functionToolParsedInputCallback";
const STOP = /* @__PURE__ */ new Error("parsed");

export class InputReader {
  readonly #sample: FunctionTool;
  readonly #callback: symbol;

  private constructor(sample: FunctionTool, callback: symbol) {
    this.#sample = sample;
    this.#callback = callback;
  }

  /** `undefined` if this SDK works another way. @param makeTool Its tool calls `onRun` as it starts. */
  static async of(
    makeTool: (onRun: () => never) => FunctionTool,
  ): Promise<InputReader | undefined> {
    let hasRun = false;
    let callback: symbol | undefined;
    const sample = makeTool(() => {
      hasRun = true;
      throw STOP;
    });
    const details = new Proxy<Details>(
      { signal: AbortSignal.abort(STOP) },
      {
        get(target, key) {
          if (typeof key !== "symbol" || key.description !== CALLBACK) return target[key];
          return () => {
            callback = key;
            throw STOP;
          };
        },
      },
    );
    await sample.invoke(undefined, '{"input":""}', details).catch(() => undefined);
    return callback && !hasRun ? new InputReader(sample, callback) : undefined;
  }

  /** Whether the tool's function is the one that `tool()` makes when it is given none. */
  isStock(tool: FunctionTool, member: "invoke" | "needsApproval"): boolean {
    return `${tool[member]}` === `${this.#sample[member]}`;
  }

  /** Never runs the tool. An `invoke` of the user's own gets the text, so its input is that JSON. */
  async parse(tool: FunctionTool, context: unknown, text: string, details?: Details) {
    if (!this.isStock(tool, "invoke")) return { input: JSON.parse(text) } as Parsed;
    let parsed: Parsed | undefined;
    // The SDK rethrows the signal's reason, and so tells no error function of it.
    const stopped = copyOf(details, { signal: AbortSignal.abort(STOP) });
    try {
      const output = await this.invoke(tool, context, text, stopped, (input) => {
        parsed = { input };
        throw STOP;
      });
      return parsed ?? { output };
    } catch (error) {
      if (parsed) return parsed;
      throw error;
    }
  }

  /** @param onParsed Is shown what `execute` is about to get, and may throw to stop it. */
  invoke(
    tool: FunctionTool,
    context: unknown,
    text: string,
    details: Details | undefined,
    onParsed: (input: unknown) => void,
  ): Promise<unknown> {
    const runners = details?.[this.#callback] as typeof onParsed | undefined;
    const watch = (input: unknown): void => {
      onParsed(input);
      runners?.(input);
    };
    return tool.invoke(context, text, copyOf(details, { [this.#callback]: watch }));
  }
}

/** The SDK keeps members under symbols, and some of them are not enumerable. */
export function copyOf<T extends object>(original: T | undefined, changes: Partial<T>): T {
  const { getOwnPropertyDescriptors: membersOf, getPrototypeOf, create } = Object;
  const from = original ?? {};
  return create(getPrototypeOf(from), { ...membersOf(from), ...membersOf(changes) });
}

/** The SDK exports none of its symbols, and each copy of it has its own. */
export function symbolsOf(owner: object, description: string): symbol[] {
  return Object.getOwnPropertySymbols(owner).filter((key) => key.description === description);
}
