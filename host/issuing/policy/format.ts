// A policy, as people write it. `compile.ts` makes a scope of it.

import {
  type ArgumentMap,
  anyJson,
  text as anyText,
  argumentMap,
  Constraint,
  dictionary,
  errorAt,
  expected,
  type Fields,
  isPlainObject,
  list,
  Money,
  type OneOrMany,
  omissible,
  oneOrMany,
  quoteName,
  record,
  type Shape,
  type TypeOf,
  u32,
  withDefault,
} from "#core";
import { DURATIONS, secondsIn } from "../duration.ts";
import { refuseGrammarSlips, refuseUnquoted } from "./grammar-slips.ts";
import { didYouMean } from "./suggest.ts";

export interface Policy {
  /** For each server, by the name that calls give it. */
  readonly servers?: Readonly<Record<string, readonly PolicyEntry[]>>;
  /** The URIs that may be read and subscribed to. A last `*` stands for any ending. */
  readonly resources?: OneOrMany<string>;
  /** The names of the prompts that may be got, likewise. */
  readonly prompts?: OneOrMany<string>;
  /** How long a token lasts, as `8h` or in seconds, unless whoever signs it says otherwise. */
  readonly ttl?: string | number;
  /** Whether the holder may delegate. */
  readonly delegable?: boolean;
  /** Ignored. It is a place for YAML anchors. */
  readonly definitions?: unknown;
  /** Not signed. They are for a gate's option `routes`. */
  readonly routes?: readonly PolicyRoute[];
  /** Not signed. `capgate test` runs them. */
  readonly tests?: readonly PolicyTest[];
  /** Ignored. It tells an editor where the JSON Schema is. */
  readonly $schema?: string;
}

/**
 * As TypeScript infers it for a `const` with no annotation: `true` is a `boolean`, and the objects of
 * one list have one another's members as `undefined`. Compiling refuses what this lets through.
 */
type Inferred<T> = T extends boolean
  ? boolean
  : T extends string
    ? T | (string & {})
    : T extends readonly (infer Item)[]
      ? readonly Inferred<Item>[]
      : T extends object
        ? { readonly [Name in keyof T]: Inferred<T[Name]> | undefined }
        : T;

export interface PolicyEntry {
  /** A name, a list of names that share the entry's limits, or `*` for the tools that no entry names. */
  readonly tools: OneOrMany<string>;
  readonly deny?: boolean;
  /** If it is absent, the tools may be given no arguments. */
  readonly arguments?: Inferred<ArgumentMap | "any">;
  /** A call needs a person's approval. */
  readonly ask?: boolean;
  readonly constraints?: readonly Constraint[];
  readonly max_invocations?: number;
  readonly max_cost_per_invocation?: Money;
  readonly max_total_cost?: Money;
  readonly dpop_required?: boolean;
}

type Outcome = "pass" | "ask" | "deny";

export interface PolicyTest {
  /** For the report, if the test fails. */
  readonly name?: string;
  readonly server: string;
  readonly tool: string;
  /** Default: `{}`. */
  readonly arguments?: unknown;
  readonly expect: Inferred<Outcome>;
}

/** As `record`, but it says what an unknown member was probably meant to be. */
function members<F extends Fields>(fields: F, fixes: Readonly<Record<string, string>> = {}) {
  const read = record(fields);
  const shape: typeof read = (value, place) => {
    const unknown = Object.keys(isPlainObject(value) ? value : {}).find(
      (name) => !Object.hasOwn(fields, name),
    );
    if (unknown === undefined) return read(value, place);
    const fix = didYouMean(unknown, Object.keys(fields), fixes);
    throw errorAt({ parent: place, name: unknown }, `unknown member ${quoteName(unknown)}; ${fix}`);
  };
  return shape;
}

/** An empty list is a slip, and would silently grant or deny nothing. */
function some<T>(shape: Shape<readonly T[]>): Shape<readonly T[]> {
  return (value, place) => {
    const items = shape(value, place);
    if (items.length === 0) throw errorAt(place, "the list is empty; fill it in or leave it out");
    return items;
  };
}

const text: Shape<string> = (value, place) => {
  refuseUnquoted(value, place);
  return anyText(value, place);
};

/** YAML 1.2 reads `yes` and `on` as text. */
const boolean: Shape<boolean> = (value, place) => {
  if (typeof value === "boolean") return value;
  const isNo = typeof value === "string" && /^(?:no?|off|false)$/i.test(value);
  throw errorAt(place, `expected true or false, with no quotes; write ${!isNo}`);
};

const count: Shape<number> = (value, place) =>
  typeof value === "string"
    ? expected("a whole number, with no quotes", value, place)
    : u32(value, place);

const OUTCOMES = ["pass", "ask", "deny"] as const;

const outcome: Shape<Outcome> = (value, place) =>
  OUTCOMES.find((each) => each === value) ?? expected("pass, ask or deny", value, place);

const duration: Shape<number> = (value, place) => {
  const seconds = ["string", "number"].includes(typeof value) && secondsIn(String(value));
  return seconds && seconds <= 0xffff_ffff
    ? seconds
    : expected(`a duration such as ${DURATIONS}`, value, place);
};

const money: Shape<Money> = (value, place) =>
  isPlainObject(value)
    ? Money(value, place)
    : expected("an amount in minor units, such as { units: 500, currency: USD }", value, place);

const argumentsOrAny: Shape<ArgumentMap | "any"> = (value, place) => {
  if (value === "any") return value;
  if (!isPlainObject(value))
    throw errorAt(place, "expected a rule for each argument's name, or the word any");
  refuseGrammarSlips(value, place);
  return argumentMap(value, place);
};

// These are functions, so that a bundler can leave them out of a page that only checks tokens.

const entryShape = () =>
  members(
    {
      tools: some(oneOrMany(text)),
      deny: omissible(boolean),
      arguments: omissible(argumentsOrAny),
      ask: omissible(boolean),
      constraints: omissible(some(list(Constraint))),
      max_invocations: omissible(count),
      max_cost_per_invocation: omissible(money),
      max_total_cost: omissible(money),
      dpop_required: omissible(boolean),
    },
    {
      args: "arguments",
      params: "arguments",
      parameters: "arguments",
      name: "tools",
      tool_name: "tools",
    },
  );
export type Entry = TypeOf<ReturnType<typeof entryShape>>;

const entries: Shape<readonly Entry[]> = (value, place) => {
  const stray = Array.isArray(value) ? value.findIndex((each) => !isPlainObject(each)) : undefined;
  if (stray === -1) return some(list(entryShape()))(value, place);
  throw errorAt(
    stray === undefined ? place : { parent: place, name: stray },
    'a server has a list of entries, each of which starts with "- tools:"',
  );
};

const testShape = () =>
  members(
    {
      name: omissible(text),
      server: text,
      tool: text,
      arguments: withDefault(anyJson, {}),
      expect: outcome,
    },
    { args: "arguments", server_id: "server", tool_name: "tool" },
  );
export type Test = TypeOf<ReturnType<typeof testShape>>;

const routeShape = () =>
  members(
    {
      method: text,
      path: text,
      server_id: text,
      tool_name: text,
      query: omissible(list(text)),
      lists: omissible(list(text)),
      body: omissible(text),
      opaque: omissible(boolean),
      slashes: omissible(boolean),
    },
    { server: "server_id", tool: "tool_name" },
  );
/** As a gate takes it. */
export type PolicyRoute = TypeOf<ReturnType<typeof routeShape>>;

export const policyShape = () =>
  members(
    {
      servers: withDefault(dictionary(entries), {}),
      resources: withDefault(some(oneOrMany(text)), []),
      prompts: withDefault(some(oneOrMany(text)), []),
      ttl: omissible(duration),
      delegable: omissible(boolean),
      definitions: () => undefined,
      routes: omissible(some(list(routeShape()))),
      tests: withDefault(list(testShape()), []),
      $schema: omissible(text),
    },
    { grants: "servers", tools: "servers", mcpServers: "servers" },
  );
