// The OpenAI Agents SDK parses a tool's input inside `invoke`, and shows the result only to a callback
// that it calls just before `execute`. A callback that throws therefore parses without running.
//
// That is no public contract. So it is first tried on a harmless tool of the same SDK, and then used
// only on an `invoke` with that tool's very code, from the same copy of the SDK.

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

  private constructor(sample: FunctionTool) {
    this.#sample = sample;
  }

  /** `undefined` if this SDK works another way. @param makeTool Its tool calls `onRun` as it starts. */
  static async of(
    makeTool: (onRun: () => never) => FunctionTool,
  ): Promise<InputReader | undefined> {
    let hasRun = false;
    let hasParsed = false;
    const sample = makeTool(() => {
      hasRun = true;
      throw STOP;
    });
    const details = watching({ signal: AbortSignal.abort(STOP) }, () => {
      hasParsed = true;
      throw STOP;
    });
    await sample.invoke(undefined, '{"input":""}', details).catch(() => undefined);
    return hasParsed && !hasRun ? new InputReader(sample) : undefined;
  }

  /** Whether the tool's function is the one that `tool()` makes when it is given none. */
  isStock(tool: FunctionTool, member: "invoke" | "needsApproval"): boolean {
    if (`${tool[member]}` !== `${this.#sample[member]}`) return false;
    // An older copy has the same `invoke` and no callback, so parsing would run its tool.
    return member !== "invoke" || firstKeyRead(tool) === firstKeyRead(this.#sample);
  }

  /** Never runs the tool. An `invoke` of the user's own gets the text, so its input is that JSON. */
  async parse(tool: FunctionTool, context: unknown, text: string, details?: Details) {
    if (!this.isStock(tool, "invoke")) return { input: JSON.parse(text) } as Parsed;
    let parsed: Parsed | undefined;
    // The SDK rethrows the signal's reason, and so tells no error function of it.
    const stopped = copyOf(details, { signal: AbortSignal.abort(STOP) });
    const watched = watching(stopped, (input) => {
      parsed = { input };
      throw STOP;
    });
    try {
      const output = await tool.invoke(context, text, watched);
      return parsed ?? { output };
    } catch (error) {
      if (parsed) return parsed;
      throw error;
    }
  }
}

/** Of `details`, by a stock `invoke`, which gets no further. It is a symbol of that copy of the SDK. */
function firstKeyRead(tool: FunctionTool): PropertyKey | undefined {
  let first: PropertyKey | undefined;
  const get = (_: object, key: PropertyKey): never => {
    first ??= key;
    throw STOP;
  };
  tool.invoke(undefined, "no JSON", new Proxy({}, { get })).catch(() => undefined);
  return first;
}

/** @param onParsed Is shown what `execute` is about to get, and may throw to stop it. */
export function watching(details: Details = {}, onParsed: (input: unknown) => void): Details {
  const callbackFor = (key: symbol) => (input: unknown) => {
    onParsed(input);
    (details[key] as typeof onParsed | undefined)?.(input);
  };
  const runners = symbolsOf(details, CALLBACK).map((key) => [key, callbackFor(key)]);
  // A tool from another copy of the SDK looks under a symbol that the runner does not have.
  const others = new Proxy(Object.getPrototypeOf(details), {
    get: (prototype, key) =>
      typeof key === "symbol" && key.description === CALLBACK ? callbackFor(key) : prototype[key],
  });
  return Object.setPrototypeOf(copyOf(details, Object.fromEntries(runners)), others);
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
