// Vitest's project for the unit tests that run inside Chromium.

import { playwright } from "@vitest/browser-playwright";
import { launchOptions } from "./browser.ts";

export const browserProject = {
  // Found late, it would make Vite reload the page under a running test.
  optimizeDeps: { include: ["idb"] },
  test: {
    name: "browser",
    include: ["adapters/browser/**/*.test.ts"],
    testTimeout: 60_000,
    globalSetup: "e2e/support/install-chromium.ts",
    browser: {
      enabled: true,
      headless: true,
      screenshotFailures: false,
      api: { host: "127.0.0.1" },
      provider: playwright({
        // Read at launch, by when a missing Chromium has been installed.
        get launchOptions() {
          return launchOptions();
        },
      }),
      instances: [{ browser: "chromium" }],
    },
  },
};
