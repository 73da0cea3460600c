// Runs Vitest's tests for Stryker without leaving the process. Stryker's own Vitest runner starts
// a worker and loads every module again for each mutant, which costs far more than the tests do.

import { declareClassPlugin, PluginKind } from "@stryker-mutator/api/plugin";
import {
  determineHitLimitReached,
  TestStatus,
  toMutantRunResult,
} from "@stryker-mutator/api/test-runner";
import { startTests } from "@vitest/runner";
import { compileTests, isSlow, TEST_FILES } from "./suite.ts";

/** Where instrumented code reads the active mutant, and records what ran. */
globalThis.__stryker__ ??= {};
const probe = globalThis.__stryker__;

const CONFIG = {
  root: ".",
  setupFiles: [],
  sequence: { hooks: "stack" },
  testTimeout: 0,
  hookTimeout: 0,
  maxConcurrency: 1,
};

const passed = (id, name, since) => ({
  id,
  name,
  status: TestStatus.Success,
  timeSpentMs: performance.now() - since,
});

class InProcessRunner {
  #declarers = new Map();
  /** Neighbouring mutants tend to die by the same file, so the last killer goes first. */
  #order = TEST_FILES;

  capabilities() {
    return { reloadEnvironment: true };
  }

  async init() {
    for (const file of TEST_FILES) this.#declarers.set(file, await compileTests(file));
  }

  async dryRun() {
    const tests = [];
    for (const file of TEST_FILES) tests.push(...(await this.#run(file, "counting", () => true)));
    return { status: "complete", tests, mutantCoverage: probe.mutantCoverage };
  }

  async mutantRun({ activeMutant, testFilter, hitLimit }) {
    Object.assign(probe, { activeMutant: activeMutant.id, hitCount: 0, hitLimit });
    const wanted = new Set(testFilter);
    const files = new Set(testFilter.map((id) => id.split("#")[0]));
    const tests = [];
    for (const file of this.#order.filter((each) => files.has(each))) {
      tests.push(...(await this.#run(file, "quick", (id) => wanted.has(file) || wanted.has(id))));
      if (tests.at(-1).status !== TestStatus.Failed) continue;
      this.#order = [...new Set([file, ...this.#order])];
      break;
    }
    const endless = determineHitLimitReached(probe.hitCount, hitLimit);
    return toMutantRunResult(endless ?? { status: "complete", tests });
  }

  /** Stops at the first failure. What runs outside any test counts as a test named as the file. */
  async #run(file, build, isWanted) {
    const tests = [];
    let started = performance.now();
    let failed = false;
    const record = (id, name, errors) => {
      const test = passed(id, name, started);
      if (errors)
        Object.assign(test, { status: TestStatus.Failed, failureMessage: errors[0].message });
      failed ||= Boolean(errors);
      tests.push(test);
      probe.currentTestId = file;
    };
    probe.currentTestId = file;
    await startTests([file], {
      config: CONFIG,
      trace: (_name, attributes, work = attributes) => work(),
      importFile: this.#declarers.get(file)[build],
      onCollected: ([{ result }]) => record(file, file, result?.errors),
      onBeforeRunTask(test) {
        const id = `${file}#${test.id}`;
        if (failed || !isWanted(id) || isSlow(test)) test.mode = "skip";
        else [probe.currentTestId, started] = [id, performance.now()];
      },
      onAfterRunTask: (test) => record(`${file}#${test.id}`, test.fullName, test.result.errors),
      onAfterRunSuite({ result }) {
        if (result.errors && !failed) record(file, file, result.errors);
      },
    });
    return tests;
  }
}

export const strykerPlugins = [
  declareClassPlugin(PluginKind.TestRunner, "in-process", InProcessRunner),
];
