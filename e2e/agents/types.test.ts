import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("guarded tools keep their types, in every framework", () => {
  const flags = [
    "--ignoreConfig",
    "--strict",
    "--noEmit",
    "--skipLibCheck",
    "--module",
    "nodenext",
  ];
  const { stdout, status } = spawnSync(
    "node_modules/.bin/tsc",
    [...flags, "--types", "node", "e2e/agents/inference.ts"],
    { encoding: "utf8" },
  );
  expect([stdout, status]).toEqual(["", 0]);
});
