import type { Command } from "commander";
import * as capgate from "../../../host/public.ts";
import { addCommand, JSON_OPTION } from "../command.ts";
import { EXIT } from "../exit.ts";
import { namingFile, readText } from "../input.ts";
import { describeDiagnostic, jsonLine, table } from "../output.ts";

export function addReplay(program: Command): void {
  addCommand(program, "replay", {
    summary: "Evaluate a diagnostic's inputs again, and compare the verdicts",
    notes:
      "Exits with 0 if the verdict is the same, whichever it is, and 1 if not. The issuers and the\ntime come from the file, so this does not show that the file is genuine.",
    example: "capgate replay diagnostic.json",
  })
    .argument("<diagnostic file>")
    .addOption(JSON_OPTION)
    .action(async (file, { json }) => {
      const result = await namingFile(file, async () => capgate.replay(await readText(file)));
      const shown = (value: unknown): string => (value === undefined ? "nothing" : jsonLine(value));
      const changes = result.differences.map(({ member, recorded, replayed }): [string, string] => [
        member,
        `was ${shown(recorded)}, is now ${shown(replayed)}`,
      ]);
      const outcome = result.identical
        ? "The replay gives the same verdict, byte for byte."
        : `The replay differs:\n${table(changes)}`;
      console.log(
        json ? jsonLine(result) : `${outcome}\n\n${describeDiagnostic(result.diagnostic)}`,
      );
      process.exitCode = result.identical ? EXIT.ok : EXIT.no;
    });
}
