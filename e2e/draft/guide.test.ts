import { readFileSync, realpathSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { useStartedProject } from "../support/manual.ts";

const { cwd, env, read, write, sh } = useStartedProject();

const EDIT = /^```yaml\n(?<entry>.*?)^```/;
const COMMANDS = /^```sh\n(?<commands>.*?)^```\n(?:[^`#]*```text\n(?<output>.*?)^```)?/;

test("the guide to writing a policy runs as it is written", async () => {
  // So that npx finds the server installed.
  for (const name of ["@modelcontextprotocol", ".bin/mcp-server-filesystem"])
    symlinkSync(resolve("node_modules", name), join(cwd, "node_modules", name));
  env.npm_config_offline = "true";

  const guide = readFileSync("docs/guides/write-a-policy.md", "utf8");
  const steps = [...guide.matchAll(new RegExp(`${EDIT.source}|${COMMANDS.source}`, "gms"))];
  for (const { entry, commands, output } of steps.map(({ groups }) => groups)) {
    if (entry) {
      const own = entry.replace("/home/me", realpathSync(cwd));
      write("fs.yaml", read("fs.yaml").replace("  fs:\n", `  fs:\n${own}`));
    } else if (output) {
      const shown = output.replace(/…\n$/, "");
      expect((await sh(`set +e\n${commands}exit 0`)).slice(0, shown.length)).toBe(shown);
    } else await sh(commands);
  }
  expect(JSON.parse(read("fs-token.json")).schema).toBe("capgate.capability.v1");
});
