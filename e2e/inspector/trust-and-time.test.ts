import { createKernel } from "capgate";
import { expect, test } from "vitest";
import { fieldsFor, useInspector } from "../support/inspector.ts";
import { call, issuer, mint, NOW, stranger } from "../support/tokens.ts";

const open = useInspector();
const THEN = NOW - 3 * 86_400;
const THEN_TEXT = new Date(THEN * 1000).toJSON().replace("T", " ").replace(".000Z", " UTC");
const expired = mint({ issued_at: THEN - 600, expires_at: THEN + 3540 });
const recorded = await createKernel({
  trustedIssuers: [issuer.hex],
  clock: () => THEN,
  opaqueArguments: { "s/t": ["note"] },
}).explain(expired, call(), { includeInputs: true });

test("a replay names its fixed time, in the verdict, on the bar and in the history", async () => {
  const { drop, press, sees, tab, text } = await open();
  await drop(recorded);
  await sees("Replayed: the same verdict");
  expect(await text("#verdict .banner")).toContain(`As of ${THEN_TEXT}`);
  expect(await text(".now")).toBe(THEN_TEXT);
  expect(await text(".validity")).toMatch(/Started 10 minutes earlier.*Expires 59 minutes later/s);
  await press("Check");
  await tab("History");
  await sees(`As of ${THEN_TEXT}`, ".entry summary");
});

test.for([
  ["opened", ({ drop }) => drop(expired)],
  [
    "pasted",
    ({ fill }) => fill({ Token: Buffer.from(JSON.stringify(expired)).toString("base64url") }),
  ],
])("a token that is %s after its replay is checked now", async ([, give]) => {
  const user = await open();
  await user.drop(recorded);
  await user.sees("Replayed: the same verdict");
  await give(user);
  await user.sees("capability has expired", "#verdict");
  expect([await user.value("Time"), await user.text(".now")]).toEqual(["", "now"]);
});

test("another token gets neither a replay's issuers nor its options, and all that was typed", async () => {
  const { drop, fill, sees, value } = await open();
  await fill({ "Trusted issuers": stranger.hex });
  await drop(recorded);
  await sees("Replayed: the same verdict");
  await fill({ Time: `${NOW}`, Token: mint() });
  await sees("untrusted_issuer");
  expect(await Promise.all(["Trusted issuers", "Opaque names", "Time"].map(value))).toEqual([
    stranger.hex,
    "",
    `${NOW}`,
  ]);

  await drop(recorded);
  await sees("Replayed: the same verdict");
  await fill({ "Trusted issuers": issuer.hex, Token: mint() });
  await sees("holds token");
  expect(await value("Trusted issuers")).toBe(issuer.hex);
});

test("relative times follow the clock, unless the time is fixed", async () => {
  const { fill, page, press, sees, tab, text } = await open({
    before: (page) => page.clock.install(),
  });
  await sees("Expires in 40 minutes");
  await tab("Playground");
  await press("Issue");
  await sees("Expires in 60 minutes");
  await page.clock.fastForward("10:00");
  await sees("Expires in 50 minutes");
  await tab("Inspect");
  await sees("Expires in 30 minutes");

  await fill(fieldsFor(expired, { Time: `${THEN}` }));
  await sees("Expires 59 minutes later");
  await page.clock.fastForward("10:00");
  expect(await text()).toContain("Expires 59 minutes later");
});

test("typed issuers outlast examples, and an example's key and parent go with its token", async () => {
  const { drop, fill, press, sees, tab, value } = await open();
  await fill({ "Trusted issuers": issuer.hex });
  await drop({ ...recorded, inputs: undefined });
  await sees("Not replayed");
  await tab("Playground");
  await press("Issue");
  await press("Try a call with it");
  await sees("capability_only", "#verdict");
  await press("Expired");
  await sees("has expired");
  await press("Chio's child");
  await sees("sibling_shares");
  const example = JSON.parse(await value("Token"));
  expect(await value("Trusted issuers")).toBe(`${issuer.hex}\n${example.issuer}`);

  await fill({ Token: { ...example, id: "edited" } });
  await sees("invalid_signature");
  await fill({ Token: mint(), Server: "s", Tool: "t" });
  await sees("capability_only", "#verdict");
  expect([await value("Trusted issuers"), await value("Parent")]).toEqual([issuer.hex, ""]);
});
