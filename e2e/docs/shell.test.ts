// Follows the manual's pages on the shell, as far as that goes without an account.

import { beforeAll, expect, test } from "vitest";
import { serveWorkers, shellFrom } from "../../build/workerd.ts";
import { blocksOf } from "../support/examples.ts";
import { useProject } from "../support/manual.ts";

const { read, write, sh } = useProject();
beforeAll(() => sh("mkdir .capgate && capgate keygen issuer.pem > issuer.pub"));

test("a deployed shell takes the manual's policy, catalog and keys", async ({ onTestFinished }) => {
  const [provision, configure] = blocksOf("docs/reference/shell.md", "console")[0].split("\n\n");
  await sh(provision.match(/^\(umask.*/m)[0]);
  const bindings = {
    CAPGATE_ADMIN_KEY: read(".capgate/admin.key"),
    DEFAULT__FINANCE_HOOK: "https://hooks.example/finance",
    DEFAULT__BILLING_AUTH: "Bearer billing",
  };
  const runtime = await serveWorkers([await shellFrom("dist/shell.js", { bindings })]);
  onTestFinished(() => runtime.dispose());

  const [policy, catalog] = blocksOf("docs/reference/shell-configuration.md", "json");
  write("policy.json", policy.replace(/<the issuer.*>/, read("issuer.pub")));
  write("catalog.json", catalog);
  const printed = await sh(configure.replace("https://…", (await runtime.ready).origin));
  expect(printed).toMatch(/agent:support.*approver:on-call.*kernel_key/s);
});
