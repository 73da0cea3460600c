// Commander, made to refuse what is probably a slip, and never to repeat a word that may be a secret.

import { type Command, CommanderError } from "commander";
import { isRepeatable } from "./command.ts";
import { Misuse } from "./exit.ts";
import { looksPasted } from "./input.ts";

type AnyCommand = Command["commands"][number];

/** Runs the command that `args` name. @throws {Misuse} */
export async function parseAndRun(program: Command, args: readonly string[]): Promise<void> {
  makeStrict(program, args);
  try {
    await program.parseAsync(args, { from: "user" });
  } catch (error) {
    // Commander also throws once it has printed the help or the version.
    if (!(error instanceof CommanderError && error.exitCode === 0)) throw error;
  }
}

/** A lone `-` is standard input. */
const looksLikeOption = (word: string): boolean => word.length > 1 && word.startsWith("-");

function makeStrict(command: AnyCommand, args: readonly string[]): void {
  command.configureOutput({ writeErr: () => undefined }).exitOverride((error) => {
    throw error.exitCode === 0 ? error : new Misuse(withHelpHint(causeOf(error, command), command));
  });
  if (command.commands.length > 0) {
    // What follows a command's name is that command's: `check --tool --version` must not exit with 0.
    command.enablePositionalOptions().passThroughOptions();
    for (const each of command.commands) makeStrict(each, args);
    return;
  }

  const given = new Set<string>();
  let repeated: string | undefined;
  for (const option of command.options) {
    const name = `--${option.name()}`;
    command.on(`option:${option.name()}`, (value = "") => {
      // An empty variable in `--agent $AGENT --json` would make the next option its value.
      if (looksLikeOption(value) && !args.includes(`${name}=${value}`))
        throw new Misuse(`${name} needs a value; write one that starts with a dash as ${name}=-…`);
      if (given.has(name) && !isRepeatable(option)) repeated ??= name;
      given.add(name);
    });
  }
  command.hook("preAction", () => {
    // The last would win, and the user would believe that both had counted.
    if (repeated !== undefined) throw new Misuse(`${repeated} is given twice`);
    // Commander takes `-5` for an operand.
    if (!args.includes("--") && command.args.some(looksLikeOption))
      throw new Misuse(withHelpHint(unknownOption(command), command));
  });
}

/** Commander's message is used only where it is made of the command's own definition. */
function causeOf({ code, message }: CommanderError, command: AnyCommand): string {
  switch (code) {
    case "commander.missingArgument":
    case "commander.optionMissingArgument":
    case "commander.missingMandatoryOptionValue":
    case "commander.conflictingOption":
      return message.slice("error: ".length);
    case "commander.unknownOption":
      return unknownOption(command);
    case "commander.excessArguments":
      return "too many arguments";
    case "commander.help":
    case "commander.unknownCommand":
      return `expected one of the commands ${command.commands.map((each) => each.name()).join(", ")}`;
    default:
      return "an argument is not valid";
  }
}

/** Names the option without its value. A pasted PEM key starts with dashes too. */
function unknownOption({ args }: AnyCommand): string {
  const [name = ""] = /^(?:--[^=]+|-.)/su.exec(args.find(looksLikeOption) ?? "") ?? [];
  return looksPasted(name)
    ? "unknown option that looks like a key; private keys are files"
    : `unknown option '${name}'`;
}

function withHelpHint(cause: string, command: AnyCommand): string {
  return `${cause}; see ${fullName(command)} --help`;
}

function fullName(command: AnyCommand): string {
  return command.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();
}
