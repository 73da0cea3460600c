// What a policy can say. The compiler is asked, so that a draft cannot disagree with it.

import { type ArgumentRule, InputError } from "#core";
import { compilePolicy } from "../../../host/issuing/index.ts";

/** A key of YAML has at most 1,024 characters, and an escape takes six. */
const LONGEST_NAME = 128;

/** As the entries of one server. */
export function areAccepted(...entries: object[]): boolean {
  try {
    compilePolicy({ servers: { server: entries } });
    return true;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

export function isAcceptedRule(rule: ArgumentRule): boolean {
  return areAccepted({ tools: "tool", arguments: { value: rule } });
}

/** A star would stand for other names too. */
export function canNameArgument(name: string): boolean {
  return name.length <= LONGEST_NAME && name.isWellFormed() && !name.includes("*");
}

/** Or a server. */
export function canNameTool(name: string): boolean {
  return canNameArgument(name) && areAccepted({ tools: name });
}
