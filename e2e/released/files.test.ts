// Diagnostics, receipts, audit exports and the extension's records, as version 0.1.0 wrote them.

import { readdirSync } from "node:fs";
import { replay, verifyReceipt } from "capgate";
import { stringifyJson } from "capgate/core";
import { verifyAudit } from "capgate/shell/client";
import { describe, expect, test } from "vitest";
import { commandLine } from "../support/command-line.ts";
import { issuer, keyNamed } from "../support/tokens.ts";
import {
  answersOf,
  approvedAction,
  FIXTURES,
  fixtureJson,
  fixtureLines,
  fixtureText,
} from "./fixtures.ts";

const { sh } = commandLine();

test.each(readdirSync(`${FIXTURES}/library/diagnostics`))(
  "the diagnostic %s replays, in the library and on the command line",
  async (name) => {
    const text = fixtureText(`library/diagnostics/${name}`);
    const { verdict, call, checks, now, token, grants } = JSON.parse(text);
    const replayed = await replay(text);
    expect(replayed).toMatchObject({ identical: true, differences: [] });
    // A token that can delegate also lists possession_required.
    const unenforced = expect.arrayContaining(verdict.unenforced);
    const recorded = { verdict: { ...verdict, unenforced }, call, checks, now, token, grants };
    expect(replayed.diagnostic).toMatchObject(recorded);

    const { status, stdout } = sh("capgate replay - --json", text);
    expect([status, JSON.parse(stdout)]).toEqual([0, replayed]);
  },
);

test("receipts and exports from 0.1.0 verify", () => {
  const { action, audit, shellKey } = approvedAction();
  const statusOf = (command, text, key) => sh(`capgate ${command} - --trust ${key}`, text).status;
  expect(statusOf("verify-receipt", fixtureText("library/receipt.json"), issuer.hex)).toBe(0);
  expect(statusOf("verify-receipt", stringifyJson(action.receipt), shellKey)).toBe(0);
  expect(statusOf("verify-audit", stringifyJson(audit), shellKey)).toBe(0);
});

test("the export of an action in every status verifies, and not once it is edited", () => {
  const { shellKey } = approvedAction();
  const exports = answersOf("busy").filter(({ path }) => path.endsWith("/audit-export"));
  expect(exports).toHaveLength(18);
  for (const { path, body } of exports) {
    const text = stringifyJson(body);
    expect(verifyAudit(text, shellKey).verified, path).toBe(true);
    expect(verifyAudit(text.replace('"agent:', '"agent:x'), shellKey).verified, path).toBe(false);
  }
});

describe("the extension", () => {
  const recorder = keyNamed("recorder").hex;

  test("of version 0.1.0 signed records that still verify", async () => {
    const lines = fixtureLines("extension/log.jsonl");
    const reports = lines.map((line) => verifyReceipt(JSON.parse(line).receipt, recorder));
    expect(await Promise.all(reports)).toMatchObject([{ ok: true }, { ok: true }]);
  });

  test("put payloads in its table that verify on the command line", () => {
    const items = fixtureJson("extension/table.json");
    const verify = ({ payload }) => sh(`capgate verify-receipt - --trust ${recorder}`, payload.S);
    expect(items.map(verify)).toMatchObject([{ status: 0 }, { status: 0 }]);
  });
});
