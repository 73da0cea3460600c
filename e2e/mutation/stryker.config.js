export default {
  mutate: ["core/**/*.ts", "host/kernel/wire-verdict.ts"],
  testRunner: "in-process",
  plugins: ["./e2e/mutation/runner.ts"],
  testRunnerNodeArgs: ["--import", "tsx"],
  checkerNodeArgs: ["--import", "tsx"],
  coverageAnalysis: "perTest",
  concurrency: 2,
  // Loops are caught by counting, so that a busy machine cannot pass for a kill.
  timeoutMS: 60_000,
  dryRunTimeoutMinutes: 10,
  // Tests stay out of the sandbox, so that no pattern given to --mutate can match one.
  ignorePatterns: ["/*", "!/core", "!/host", "!/adapters", "!/e2e", "!/package.json", "*.test.ts"],
  disableTypeChecks: false,
  tempDirName: ".capgate/mutation/sandbox",
  reporters: ["progress-append-only", "clear-text", "json", "html"],
  clearTextReporter: { reportTests: false, reportMutants: false },
  jsonReporter: { fileName: ".capgate/mutation/report.json" },
  htmlReporter: { fileName: ".capgate/mutation/report.html" },
};
