// `kernel.check` in Node, beside one bare verify and the peers.

import { createPublicKey, verify } from "node:crypto";
import { createKernel } from "../dist/node.js";
import { canonical, chainOf, issuer, mint } from "../e2e/support/tokens.ts";
import { callNumber, fresh, SCOPE } from "./job.js";
import { contestant, printTable, race, round3 } from "./measure.js";
import { startBiscuit } from "./peers/biscuit.js";
import { cedar } from "./peers/cedar.js";
import { fastJwtCached, fastJwtFirstSeen, fastJwtKeyedByToken, jose } from "./peers/jwt.js";

const kernel = createKernel({
  trustedIssuers: [issuer.hex],
  parentBudgets: [{ parent_token_id: "parent", parent_share_bps: 10_000 }],
});
const tokenNumber = (serial, fields) => mint({ id: `token-${serial}`, scope: SCOPE, ...fields });
const passes = (verdict) => verdict.code === "capability_only";
const checking = (textOf) =>
  contestant(
    (serial) => [fresh(textOf(serial)), callNumber(serial)],
    ([token, call]) => kernel.check(token, call),
    passes,
  );

function bareVerify() {
  const key = createPublicKey(issuer.privateKey);
  const signed = (serial) => {
    const { signature, ...body } = tokenNumber(serial);
    return [Buffer.from(canonical(body)), Buffer.from(signature, "hex")];
  };
  return contestant(signed, ([message, signature]) => verify(null, message, key, signature));
}

export default async function benchChecks() {
  const biscuit = await startBiscuit();
  const known = canonical(tokenNumber("known"));
  const loaded = await kernel.load(known);
  const delegation_chain = chainOf(3);
  const times = await race(
    {
      bare: bareVerify(),
      first: checking((serial) => canonical(tokenNumber(serial))),
      jose: jose(),
      "fast-jwt": fastJwtFirstSeen(),
      Biscuit: biscuit.contestant("firstSeen"),
      seen: checking(() => known),
      loaded: contestant(callNumber, (call) => loaded.check(call), passes),
      "fast-jwt, cache on": fastJwtCached(),
      "fast-jwt, keyed by the token": fastJwtKeyedByToken(),
      "Biscuit, authorize only": biscuit.contestant("authorizeOnly"),
      "Cedar, policy only": cedar(),
      chain: checking((serial) => canonical(tokenNumber(serial, { delegation_chain }))),
      "Biscuit, depth 3": biscuit.contestant("depth3"),
    },
    61,
  );
  biscuit.stop();

  const timeOf = (name) => times[name].median;
  const WORK = {
    first: "First-seen token",
    seen: "Seen token",
    loaded: "Loaded token",
    chain: "Chain of 3 links, first seen",
  };
  const bare = timeOf("bare");
  printTable(
    `kernel.check in Node ${process.versions.node}. One bare native verify takes ${round3(bare)} µs.`,
    ["Work", "µs", "Against its bare verifies", "The same by the mean"],
    [
      ["first", 1],
      ["seen", 1],
      ["loaded", 1],
      ["chain", 4],
    ].map(([name, verifies]) => {
      const against = (statistic) => {
        const ratio = times[name][statistic] / times.bare[statistic] / verifies;
        return ratio < 0.5 ? `${round3(ratio * 100)}% of one` : `${round3(ratio)} times`;
      };
      return [WORK[name], round3(timeOf(name)), against("median"), against("mean")];
    }),
  );
  const PEERS = {
    first: ["jose", "fast-jwt", "Biscuit"],
    seen: [
      "fast-jwt, cache on",
      "fast-jwt, keyed by the token",
      "Biscuit, authorize only",
      "Cedar, policy only",
    ],
    chain: ["Biscuit, depth 3"],
  };
  printTable(
    "The same jobs by the peers.",
    ["Work", "Peer", "µs", "Times as long as capgate"],
    Object.entries(PEERS).flatMap(([ours, peers]) =>
      peers.map((peer) => {
        // Biscuit slows as its memory grows, so its best round is set beside our best.
        const statistic = peer.startsWith("Biscuit") ? "best" : "median";
        const time = times[peer][statistic];
        return [WORK[ours], peer, round3(time), round3(time / times[ours][statistic])];
      }),
    ),
  );
}
