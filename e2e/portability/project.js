// Vitest's project for `npm run portability`.

import { existsSync } from "node:fs";
import { VECTORS } from "../conformance/vectors-folder.js";

const PARITY = ["e2e/parity.test.js", "e2e/portability/{corpus,smoke}.test.js"];
const SIGNATURES = ["e2e/{conformance,portability}/signatures.test.js"];

export const portabilityProject = {
  test: {
    name: "portability",
    include: existsSync(VECTORS) ? [...PARITY, ...SIGNATURES] : PARITY,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    globalSetup: ["e2e/support/install-chromium.js", "e2e/portability/install.js"],
  },
};
