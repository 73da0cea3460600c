// What the definitions of the commands share.

import { type Command, Option } from "commander";
import { Misuse } from "./exit.ts";

export interface CommandHelp {
  readonly summary: string;
  readonly notes?: string | undefined;
  readonly example: string;
}

/** The parsed options of the command that a function defines. */
export type FlagsOf<Define extends (...args: never[]) => { opts(): unknown }> = ReturnType<
  ReturnType<Define>["opts"]
>;

export function addCommand(parent: Command, name: string, help: CommandHelp): Command {
  return withHelp(parent.command(name), help);
}

export function withHelp(command: Command, { summary, notes, example }: CommandHelp): Command {
  return command
    .description(summary)
    .addHelpText("after", `${notes ? `\n${notes}\n` : ""}\nExample:\n  ${example}`);
}

export const JSON_OPTION = new Option("--json", "Print JSON, for programs");

function collect(value: string, previous: string[] = []): string[] {
  previous.push(value);
  return previous;
}

/** An option that gives the list of its values. Any other may be given only once. */
export function repeatable<Usage extends string>(usage: Usage, description: string) {
  return new Option(usage, `${description}; may repeat`).argParser(collect);
}

export function isRepeatable(option: Option): boolean {
  return (option.parseArg as unknown) === collect;
}

/** For an option that is required only with some others, or without them. */
export function missing(option: string): never {
  throw new Misuse(`${option} is required`);
}
