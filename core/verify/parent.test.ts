import { expect, test } from "vitest";
import { ed25519Port } from "../../e2e/support/host.ts";
import {
  agent,
  delegate,
  link,
  mint,
  mintChild,
  mintParent,
  stranger,
} from "../../e2e/support/tokens.ts";
import { ExaminedToken } from "../token/examined.ts";
import { parentageFault } from "./parent.ts";

const parent = mintParent();
const chained = (...delegation_chain) => mint({ delegation_chain });
const toItself = link(agent, agent);
const delegated = mintParent({ delegation_chain: [toItself] });
const BROKEN = "the token's chain does not continue the parent's";

test.each([
  [undefined, mintChild(parent), parent],
  ["the token is not delegated, so it has no parent", mint(), parent],
  ["its id is not the one that the last link names", mintChild(parent), mintParent({ id: "x" })],
  [
    "its scope is not the one that the last link names",
    mintChild(parent, { link: { scope_hash: "x" } }),
    parent,
  ],
  [BROKEN, chained(link(stranger, agent), link(agent, delegate)), delegated],
  [BROKEN, chained(toItself), delegated],
  [BROKEN, chained({ ...toItself, capability_id: "other" }, link(agent, delegate)), delegated],
  ["the token is valid before its parent is", mintChild(parent, { issued_at: 1 }), parent],
  [
    "the token outlives its parent",
    mintChild(parent, { expires_at: parent.expires_at + 1 }),
    parent,
  ],
])("%s, when asked again too (%#)", (fault, ...tokens) => {
  const pair = tokens.map((token) => new ExaminedToken(token, ed25519Port));
  expect([parentageFault(...pair), parentageFault(...pair)]).toEqual([fault, fault]);
});
