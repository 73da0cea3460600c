import { execFile } from "node:child_process";
import { test } from "vitest";

const FLAGS = "--ignoreConfig --strict --noEmit --skipLibCheck --module nodenext --types node";

test.concurrent.for([false, true])(
  "guarded tools keep their types, with exactOptionalPropertyTypes %s",
  async (isExact, { expect }) => {
    const flags = `${FLAGS} --exactOptionalPropertyTypes ${isExact}`.split(" ");
    const outcome = await new Promise((resolve) =>
      execFile("node_modules/.bin/tsc", [...flags, "e2e/agents/inference.ts"], (error, stdout) =>
        resolve([stdout, error?.code]),
      ),
    );
    expect(outcome).toEqual(["", undefined]);
  },
);
