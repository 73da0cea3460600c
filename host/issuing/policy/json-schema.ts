// The JSON Schema for editors, which the build writes to `capgate/policy.schema.json`. It knows the
// form of a policy. Whether its patterns and entries make sense is for `compile.ts` to say.

import type { Keyword } from "#core";
import type { Policy, PolicyEntry, PolicyRoute, PolicyTest } from "./format.ts";

type Members<Name extends string> = Readonly<Record<Name, object>>;

const ref = (name: string) => ({ $ref: `#/definitions/${name}` });
const about = (description: string, schema: object) => ({ description, allOf: [schema] });
const some = (items: object) => ({ type: "array", minItems: 1, items });
const oneOrMany = (item: object) => ({ anyOf: [item, some(item)] });
const closed = (properties: object, required: readonly string[] = []) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});

const TEXT = { type: "string" };
const BOOLEAN = { type: "boolean" };
const NUMBER = { type: "number" };
const COUNT = { type: "integer", minimum: 0 };
const PATTERNS = ref("patterns");
const RULE = ref("rule");
const MONEY = closed({ units: COUNT, currency: TEXT }, ["units", "currency"]);
/** A star, or one of these words, would pass only that very text. */
const BARE = { anyOf: [{ ...TEXT, pattern: "^[^*]+$", not: { const: "any" } }, NUMBER, BOOLEAN] };

const KEYWORDS: Members<Keyword> = {
  is: about(
    "The value equals this, or one of these.",
    oneOrMany({ anyOf: [TEXT, NUMBER, BOOLEAN, { type: "null" }] }),
  ),
  min: about("The least number that passes.", NUMBER),
  max: about(
    "The greatest number that passes. Unless it is negative, min is 0 by default.",
    NUMBER,
  ),
  max_length: about("The value is a string of at most this many UTF-8 bytes.", COUNT),
  like: about("The whole string fits a pattern. * stops at a slash, and ** does not.", PATTERNS),
  not_like: about("The string fits none of these patterns, in any case. Prefer like.", PATTERNS),
  under: about("The value is a path in one of these folders.", PATTERNS),
  except: about("With under: the paths to refuse, written as in .gitignore.", PATTERNS),
  url: about("The value is a URL under a pattern such as https://api.example.com/v1.", PATTERNS),
  host: about(
    "The value is a bare host that fits a name, *.example.com or a CIDR range.",
    PATTERNS,
  ),
  email: about("Every address in the value fits an address, or *@example.com.", PATTERNS),
  command: about(
    "The value is one simple command that fits a pattern such as git log ...",
    PATTERNS,
  ),
  flags: about("With command: the options that may stand for its last three dots.", PATTERNS),
  operands: about("With command: the rule for the other words that stand for the dots.", RULE),
  each: about("The value is an array whose items all meet this rule.", RULE),
  max_items: about("The value is an array of at most this many items.", { ...COUNT, minimum: 1 }),
  members: about("The value is an object whose members meet these rules.", ref("arguments")),
  keys: about("The value is an object whose names all meet this rule.", RULE),
  any_of: about("The value meets at least one of these rules.", some(RULE)),
  optional: about("The argument may be absent or null.", { const: true }),
};

const ENTRY: Members<keyof PolicyEntry> = {
  tools: about(
    'A name, a list of names, or "*" for the tools that no entry names.',
    oneOrMany({ ...TEXT, pattern: "^(?:\\*|[^*,]+)$" }),
  ),
  deny: about("Refuses every call to these tools.", BOOLEAN),
  arguments: about(
    "A rule for each argument, or the word any. Without it, a call may have no arguments.",
    { anyOf: [{ const: "any" }, ref("arguments")] },
  ),
  ask: about("A call needs a person's approval.", BOOLEAN),
  constraints: about(
    "Chio's constraints, which must all hold too.",
    some(closed({ type: TEXT, value: {} }, ["type"])),
  ),
  max_invocations: about("How many calls these tools have between them.", {
    ...COUNT,
    minimum: 1,
    maximum: 0xffff_ffff,
  }),
  max_cost_per_invocation: about("The most that one call may cost.", MONEY),
  max_total_cost: about("The most that all calls may cost together.", MONEY),
  dpop_required: about("Each call needs a proof that the caller has the subject's key.", BOOLEAN),
};

const TEST: Members<keyof PolicyTest> = {
  name: about("What to call the test if it fails.", TEXT),
  server: about("The server that is called.", TEXT),
  tool: about("The tool that is called.", TEXT),
  arguments: about("The call's arguments. By default it has none.", {}),
  expect: about("What the call should get.", { enum: ["pass", "ask", "deny"] }),
};

const ROUTE: Members<keyof PolicyRoute> = {
  method: about("The HTTP method.", TEXT),
  path: about("The path. A segment that starts with : is a parameter.", TEXT),
  server_id: about("The server that such a request calls.", TEXT),
  tool_name: about("The tool that such a request calls.", TEXT),
  query: about("The arguments that the API reads from the query.", { type: "array", items: TEXT }),
  lists: about("Names that the query may repeat.", { type: "array", items: TEXT }),
  body: about("For a body that is a JSON array: the argument that holds it.", TEXT),
  opaque: about("Lets a body that is not JSON through unread.", BOOLEAN),
  slashes: about("Lets a parameter hold an encoded slash.", BOOLEAN),
};

const POLICY: Members<keyof Policy> = {
  servers: about("A list of entries for each server, by the name that calls give it.", {
    type: "object",
    propertyNames: { ...TEXT, pattern: "^[^*]+$" },
    additionalProperties: some(ref("entry")),
  }),
  resources: about(
    "The URIs that may be read and subscribed to. A last * is any ending.",
    PATTERNS,
  ),
  prompts: about("The names of the prompts that may be got. A last * is any ending.", PATTERNS),
  ttl: about("How long a token lasts, such as 15m, 8h or 7d. The default is one hour.", {
    anyOf: [
      { ...TEXT, pattern: "^0*[1-9][0-9]*[smhdw]?$" },
      { ...COUNT, minimum: 1 },
    ],
  }),
  delegable: about("The token's holder may delegate it.", BOOLEAN),
  definitions: about("Ignored. It is a place for YAML anchors.", {}),
  routes: about(
    "Which tool each request to an HTTP API calls, for a gate. They are not signed.",
    some(closed(ROUTE, ["method", "path", "server_id", "tool_name"])),
  ),
  tests: about("Calls for capgate test to try. They are not signed.", {
    type: "array",
    items: closed(TEST, ["server", "tool", "expect"]),
  }),
  $schema: about("Ignored. It tells an editor where this schema is.", TEXT),
};

export const POLICY_SCHEMA: object = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "capgate policy",
  description: "Which tools an agent may call, and with which arguments.",
  ...closed(POLICY),
  definitions: {
    entry: {
      ...closed(ENTRY, ["tools"]),
      // An entry that denies has nothing else.
      anyOf: [{ properties: { deny: { const: false } } }, { maxProperties: 2 }],
    },
    arguments: {
      description: 'A rule for each name, and under "*" for the others. Any other is denied.',
      type: "object",
      additionalProperties: RULE,
    },
    rule: {
      description: "One value, a list of values, or keywords that must all hold. {} is any value.",
      anyOf: [oneOrMany(BARE), ref("keywords")],
    },
    keywords: {
      ...closed(KEYWORDS),
      dependencies: { except: ["under"], flags: ["command"], operands: ["command"] },
    },
    patterns: oneOrMany({ ...TEXT, minLength: 1 }),
  },
};
