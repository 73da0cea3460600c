// Run with --expose-gc: caches tokens of each shape, uses all their rules, and prints by shape the
// heap that one holds and what the cache takes it to weigh.

import { createKernel } from "capgate";
import { ExaminedToken } from "#core";
import { weigh } from "../../host/kernel/token-cache.ts";
import { agent, call, canonical, delegable, issuer, mintHeld, mintOwn } from "../support/tokens.ts";

const many = (count, make) => Array.from({ length: count }, (_, at) => make(at.toString(36)));
const named = (rule) => Object.fromEntries(many(100, (name) => [name, rule]));
const nested = (depth, wrap) => (depth === 0 ? 1 : wrap(nested(depth - 1, wrap)));

const MAPS = {
  ordinary: {
    path: { under: "/workspace", except: [".env", ".git"] },
    content: {},
    owner: "acme",
    amount: { max: 5000 },
    url: { url: "https://api.example.com/v1" },
    to: { email: "*@example.com" },
  },
  "bare values": named(1),
  "a list of values": { x: many(300, (name) => name) },
  "any_of bare values": { x: { any_of: many(300, () => 1) } },
  "any_of ranges": { x: { any_of: many(100, () => ({ max: 1 })) } },
  "any_of folders": { x: { any_of: many(100, () => ({ under: "a" })) } },
  "any_of commands": { x: { any_of: many(100, () => ({ command: "a" })) } },
  "any_of URLs": { x: { any_of: many(100, () => ({ url: "a://b" })) } },
  "nested rules": named(nested(4, (each) => ({ each }))),
  "nested maps": named(nested(4, (rule) => ({ members: { "*": rule } }))),
  "names that fold": {
    "*": {},
    ...Object.fromEntries(many(20, (name) => [name + "ﷺ".repeat(50), {}])),
  },
  "stars in an exception": { x: { under: "/", except: "a*".repeat(500) } },
  "any_of exceptions": { x: { any_of: many(50, () => ({ under: "a", except: "a" })) } },
  "a long name that folds": { "*": {}, ["ﷺ".repeat(2000)]: {} },
  "a long pattern that folds": { x: { not_like: "ﷺ".repeat(2000) } },
  "a long exception that folds": { x: { under: "/", except: "ﷺ".repeat(2000) } },
  "a long folder with accents": { x: { under: `C:/${"ᾂ".repeat(2000)}` } },
  stars: { x: { like: "*a".repeat(500) } },
  "empty patterns": { x: { like: many(300, () => "") } },
  "patterns that fold": { x: { not_like: "*ﷺ".repeat(500) } },
  folders: { x: { under: many(300, () => "a") } },
  "a deep folder": { x: { under: "é/".repeat(500) } },
  exceptions: { x: { under: "/", except: many(300, () => "*") } },
  "a deep exception": { x: { under: "/", except: "*/".repeat(500) } },
  "an exception of names": { x: { under: "/", except: "ﷺ/".repeat(500) } },
  "words of a command": { x: { command: "a ".repeat(500) } },
  hosts: { x: { host: many(300, () => "::") } },
  addresses: { x: { email: many(300, () => "*@a") } },
};

const ruled = (map) => [delegable([], { arguments: map }), delegable()];
const ANY_TOOL = delegable([], { tool_name: "*" });

/** Each has its grants, and the length of its chain. */
const SHAPES = {
  ...Object.fromEntries(Object.entries(MAPS).map(([name, map]) => [name, [ruled(map), 1]])),
  "a list of tools": [
    [delegable([], { tool_name: many(500, (name) => `_x${name}`) }), ANY_TOOL],
    1,
  ],
  "many servers": [[...many(50, (server_id) => delegable([], { server_id })), ANY_TOOL], 1],
  "a bare chain": [[delegable()], 8],
  "an ordinary chain": [ruled(MAPS.ordinary), 8],
  "a chain of bare values": [ruled(MAPS["any_of bare values"]), 8],
};

function chainOf(id, grants, length) {
  let token = mintOwn(grants, { id });
  for (let more = 1; more < length; more++) token = mintHeld(token, grants, { subject: agent.hex });
  return canonical(token);
}

async function heap() {
  for (let round = 0; round < 2; round++) await gc({ type: "major", execution: "async" });
  return process.memoryUsage().heapUsed;
}

const TOKENS = 40;
const kernel = createKernel({ trustedIssuers: [issuer.hex], limits: { cacheBytes: 2 ** 32 } });

async function cache(text) {
  const { code, reason } = await kernel.check(text, call({ unlisted: 1 }));
  if (code !== "capability_only") throw new Error(reason);
}

const measured = {};
for (const [name, [grants, length]] of Object.entries(SHAPES)) {
  const text = chainOf("first", grants, length);
  await cache(text);
  const before = await heap();
  for (let count = 0; count < TOKENS; count++) await cache(chainOf(`t${count}`, grants, length));
  const held = Math.round(((await heap()) - before) / TOKENS);
  measured[name] = { held, weight: weigh({ text, examined: new ExaminedToken(text) }) };
}
console.log(JSON.stringify(measured));
