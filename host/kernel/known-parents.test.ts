// A new child of a parent that has verified costs one signature, and no other parent is taken for it.

import { expect, test } from "vitest";
import { backend } from "#platform";
import {
  agent,
  call,
  delegable,
  grant,
  issuer,
  mintHeld,
  mintOwn,
  stranger,
} from "../../e2e/support/tokens.ts";
import { createKernelOn } from "./kernel.ts";

const root = mintOwn([delegable()]);
const middle = mintHeld(root, [delegable()], { subject: agent.hex });
const leaf = (name, parent = middle, holder = agent) =>
  mintHeld(parent, [grant()], { id: `${parent.id}/${name}` }, holder);

function counting(isAsync, limits) {
  let verifies = 0;
  const verify = (check) => {
    verifies++;
    return backend.verify(check);
  };
  const verifyAsync = isAsync ? async (check) => verify(check) : undefined;
  const kernel = createKernelOn(
    { ...backend, verify, verifyAsync },
    { trustedIssuers: [issuer.hex], limits },
  );
  return async (token) => {
    verifies = 0;
    return [(await kernel.check(token, call())).code, verifies];
  };
}

test.each([false, true])(
  "only new signatures are verified (asynchronously: %s)",
  async (isAsync) => {
    const check = counting(isAsync);
    expect(await check(root)).toEqual(["capability_only", 1]);
    expect(await check(leaf("a"))).toEqual(["capability_only", 2]);
    expect(await check(leaf("b"))).toEqual(["capability_only", 1]);
    expect(await check({ ...leaf("c"), signature: leaf("b").signature })).toEqual([
      "invalid_signature",
      1,
    ]);
  },
);

test("a parent that differs in anything is verified afresh, and one that failed is not remembered", async () => {
  const check = counting(false);
  await check(leaf("a"));
  const forged = { ...middle, subject: stranger.hex };
  const underForgedRoot = mintHeld({ ...root, issued_at: 0 }, [delegable()], {
    subject: agent.hex,
  });
  for (const name of ["b", "c"]) {
    expect((await check(leaf(name, forged, stranger)))[0]).toBe("invalid_signature");
    expect((await check(leaf(name, underForgedRoot)))[0]).toBe("invalid_signature");
  }
});

test("with the cache off, nothing is remembered", async () => {
  const check = counting(false, { cacheBytes: 0 });
  await check(leaf("a"));
  expect(await check(leaf("b"))).toEqual(["capability_only", 3]);
});
