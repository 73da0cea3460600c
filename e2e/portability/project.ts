// Vitest's project for `npm run portability`.

import { existsSync } from "node:fs";
import { VECTORS } from "../conformance/vectors-folder.ts";

const PARITY = ["e2e/kernel/parity.test.ts", "e2e/portability/{corpus,smoke}.test.ts"];
const ON_VECTORS = [
  "e2e/{conformance,portability}/signatures.test.ts",
  "e2e/conformance/rules.test.ts",
];

export const portabilityProject = {
  test: {
    name: "portability",
    include: existsSync(VECTORS) ? [...PARITY, ...ON_VECTORS] : PARITY,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    globalSetup: ["e2e/support/install-chromium.ts", "e2e/portability/install.ts"],
  },
};
