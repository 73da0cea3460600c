import { defineConfig } from "vitest/config";
import { portabilityProject } from "./e2e/portability/project.js";
import { browserProject } from "./e2e/support/browser-project.js";

const slow = { testTimeout: 120_000, hookTimeout: 120_000 };
const chromium = { globalSetup: "e2e/support/install-chromium.js" };

export default defineConfig({
  test: {
    // The default leaves a core free, and on two cores that would mean one file at a time.
    maxWorkers: "100%",
    projects: [
      {
        test: {
          name: "unit",
          include: ["{core,adapters,shell,build}/**/*.test.js"],
          exclude: browserProject.test.include,
          ...slow,
        },
      },
      browserProject,
      portabilityProject,
      {
        test: {
          name: "e2e",
          include: ["e2e/*.test.js", "e2e/conformance/overreach.test.js"],
          ...slow,
          ...chromium,
        },
      },
      {
        test: { name: "conformance", include: ["e2e/conformance/*.test.js"], ...slow, ...chromium },
      },
    ],
  },
});
