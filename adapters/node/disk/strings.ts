import { commandsOfScript, wordsOfCommand } from "./script.ts";
import { type Role, roleOf } from "./words.ts";

/** An argument's name is read again for each string in it. */
const LONGEST_NAME = 64;

/** A string in a call's arguments. */
export interface Mention {
  readonly text: string;
  /** The name of the nearest member that holds it, or the end of a long one. */
  readonly argument: string;
  readonly role: Role;
}

/** Every string at any depth, the names of members among them. */
export function stringsIn(value: unknown): Mention[] {
  const found: Mention[] = [];
  function visit(inner: unknown, argument: string, role: Role): void {
    if (typeof inner === "string") found.push({ text: inner, argument, role });
    else if (Array.isArray(inner)) for (const item of inner) visit(item, argument, role);
    else if (typeof inner === "object" && inner !== null)
      for (const [name, member] of Object.entries(inner)) {
        // The outermost names are the tool's own, and the others may be files.
        if (inner !== value) found.push({ text: name, argument, role: "other" });
        visit(member, name.slice(-LONGEST_NAME), roleOf(name));
      }
  }
  visit(value, "", "other");
  return found;
}

export function commandWordsIn(strings: readonly Mention[]): string[] {
  return strings.flatMap(({ text, role }) => (role === "command" ? wordsOfCommand(text) : []));
}

export interface Command {
  readonly words: readonly string[];
  /** Unset if it came in several strings. */
  readonly text?: string;
}

/** Several strings are the words of one. */
export function commandsIn(strings: readonly Mention[]): Command[] {
  const [script, second] = strings.filter(({ role }) => role === "command");
  if (!script || second) return [{ words: commandWordsIn(strings) }];
  return commandsOfScript(script.text).map((text) => ({ text, words: wordsOfCommand(text) }));
}
