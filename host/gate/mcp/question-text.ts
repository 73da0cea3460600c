// What a person reads before they approve a call. The model wrote the arguments, so nothing in
// them may hide, or pass for a line of ours.

import { isPlainObject, stringifyJson, type ToolCall } from "#core";
import { asEscapes } from "../../kernel/display-text.ts";

/** A call is shown whole or not at all, since a yes covers all of it. */
export const LONGEST_QUESTION = 262_144;

/** Beyond this, the question starts by saying how much there is to read. */
const AT_A_GLANCE = 2000;

const UNSEEN = /(?![ \t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** `undefined` if it would be too long. */
export function questionText(call: ToolCall): string | undefined {
  const shown: string[] = [];
  let length = 0;
  for (const [name, value] of Object.entries(call.arguments as object)) {
    const lines: string[] = [];
    for (const line of linesOf(nameText(name), value)) {
      length += line.length + 1;
      if (length > LONGEST_QUESTION) return undefined;
      lines.push(line);
    }
    shown.push(lines.join("\n"));
  }
  // A file's content must not push its path out of sight.
  shown.sort((left, right) => left.length - right.length);
  const size = length > AT_A_GLANCE ? ` It has ${length} characters, all shown below.` : "";
  const text = [
    `capgate: may the assistant make this call?${size}`,
    // In a client that renders Markdown, a comment or a link would otherwise hide text.
    "```",
    `${nameText(call.tool_name)} on the server ${nameText(call.server_id)}`,
    shown.length > 0 ? `\n${shown.join("\n")}` : "with no arguments",
    "```",
    "Accept to run it once.",
  ].join("\n");
  return text.length > LONGEST_QUESTION ? undefined : text;
}

/** The server's own question, of which no line can be taken for ours. */
export function serversQuestionText(message: unknown): string {
  const lines = (typeof message === "string" ? message : "").split(/\r?\n/);
  return [
    "The MCP server asks this. It is not capgate's question, and approves no call:",
    ...lines.map(
      (line) => `> ${line.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, asEscapes)}`,
    ),
  ].join("\n");
}

/** Each value under its whole path. Text of several lines keeps them, behind a bar. */
function* linesOf(path: string, value: unknown): Generator<string> {
  if (Array.isArray(value) && value.length > 0) {
    for (const [index, item] of value.entries()) yield* linesOf(`${path}[${index}]`, item);
  } else if (isPlainObject(value) && Object.keys(value).length > 0) {
    for (const [name, member] of Object.entries(value))
      yield* linesOf(`${path}.${nameText(name)}`, member);
  } else if (typeof value === "string" && value.includes("\n")) {
    yield `${path}:`;
    for (const line of value.split("\n")) yield `  | ${speltOut(line)}`;
  } else yield `${path}: ${speltOut(stringifyJson(value))}`;
}

function nameText(name: string): string {
  return /^[\w-]+$/.test(name) ? name : speltOut(JSON.stringify(name));
}

function speltOut(text: string): string {
  // Past the limit it is not shown, and spelling it out would only take time.
  return text.length > LONGEST_QUESTION ? text : text.replace(UNSEEN, asEscapes);
}
