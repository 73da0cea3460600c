// Whether ten times the input costs ten times the time, on shapes chosen to be awkward.

import { createKernel } from "../dist/node.js";
import {
  call,
  canonical,
  constraint,
  delegable,
  grant,
  issuer,
  mintChild,
  mintGrants,
  mintOwn,
  mintParent,
} from "../e2e/support/tokens.ts";
import { times } from "./job.js";
import { contestant, printTable, race, round3 } from "./measure.js";

const trustedIssuers = [issuer.hex];

const prefix = (value) => constraint("path_prefix", value);
const ruled = (rule) => grant([], { arguments: { x: rule } });
const isDecided = ({ code }) => code === "capability_only" || code === "out_of_scope";

/** Each makes grants and arguments for a scale of 1 or 10. */
const SEEN = {
  "path grants and paths": (scale) => [
    times(150 * scale, (n) => grant([prefix(`/w/${n}`)])),
    { paths: times(3000 * scale, (n) => `/w/7/./${n}.txt`) },
  ],
  "domain grants and URLs": (scale) => [
    times(150 * scale, (n) => grant([constraint("domain_glob", `*.d${n}.test`)])),
    { urls: times(3000 * scale, (n) => `https://h${n}.d7.test/`) },
  ],
  "allowlist grants and names": (scale) => [
    times(150 * scale, (n) => grant([constraint("audience_allowlist", ["a", `${n}`])])),
    { to: times(3000 * scale, () => "a") },
  ],
  "custom grants and members": (scale) => [
    times(150 * scale, (n) => grant([constraint("custom", [`k${n}`, "v"])])),
    times(3000 * scale, (n) => ({ [`k${n % 100}`]: "v" })),
  ],
  "one long key over many strings": (scale) => [
    [grant([prefix("/w")])],
    { ["k".repeat(100_000 * scale)]: times(3000 * scale, () => "/w/a") },
  ],
  "one long path": (scale) => [
    [grant([prefix("/w")])],
    { path: `/w${"/a/.".repeat(200_000 * scale)}` },
  ],
  "one long URL": (scale) => [
    [grant([constraint("domain_glob", "*.a.test")])],
    { url: `https://${"a.".repeat(200_000 * scale)}test/${" a".repeat(200_000 * scale)}` },
  ],
  "spaces and dots": (scale) => [
    [grant([constraint("domain_exact", "a.test")])],
    [" ", ".", "\t"].map(
      (char) => `x${char.repeat(100_000 * scale)}x${char.repeat(100_000 * scale)}`,
    ),
  ],
  "file content": (scale) => [
    [grant([constraint("max_length", 1e7)])],
    { content: 'é "text"\n'.repeat(60_000 * scale) },
  ],
  "paths under `except`": (scale) => [
    [ruled({ each: { under: "/w", except: [".env*", "!.env.example", "*.pem"] } })],
    { x: times(1000 * scale, (n) => `/w/é/${n}/.env.example`) },
  ],
  "text under `not_like`": (scale) => [
    [ruled({ not_like: ["*secret*", "*password*"] })],
    { x: "some text → more\n".repeat(10_000 * scale) },
  ],
  "words of a command": (scale) => [
    [ruled({ command: "cat ..." })],
    { x: `cat${" 'a b.txt'".repeat(5000 * scale)}` },
  ],
};

function seen(make, scale) {
  const [grants, args] = make(scale);
  const kernel = createKernel({ trustedIssuers });
  const token = canonical(grants[0].arguments ? mintOwn(grants) : mintGrants(...grants));
  return contestant(
    () => call(args),
    (request) => kernel.check(token, request),
    isDecided,
  );
}

function delegated(scale) {
  const scopeOf = (make) => ({ grants: times(50 * scale, (n) => make([prefix(`/w/${n}`)])) });
  const parent = mintParent({ scope: scopeOf(delegable) });
  const token = canonical(mintChild(parent, { scope: scopeOf(grant) }));
  const request = call({ path: "/w/7" }, { parent: canonical(parent) });
  const kernel = createKernel({ trustedIssuers, limits: { cacheBytes: 0 } });
  return contestant(
    () => token,
    (text) => kernel.check(text, request),
    isDecided,
  );
}

export default async function benchScaling() {
  const shapes = Object.entries(SEEN).map(([name, make]) => [name, (scale) => seen(make, scale)]);
  const rows = [];
  for (const [name, atScale] of [
    ...shapes,
    ["grants of a first-seen child and its parent", delegated],
  ]) {
    const { small, large } = await race({ small: atScale(1), large: atScale(10) }, 7);
    rows.push([
      name,
      round3(small.median / 1000),
      round3(large.median / 1000),
      round3(large.median / small.median),
    ]);
  }
  printTable(
    "Ten times the input, through kernel.check in Node.",
    ["Ten times the", "Before, ms", "After, ms", "Ratio"],
    rows,
  );
}
