// A server may ask the person things too. Wherever it does, the text is marked as the server's.

import { isPlainObject } from "#core";
import type { Members } from "../../../host/gate/mcp/message.ts";
import { serversQuestionText } from "../../../host/gate/mcp/question-text.ts";
import type { Frame } from "../peer.ts";

const ELICIT = /^elicitation\/create$/i;

/** As a member's name in JSON text, in any case and with any letter escaped. */
function namePattern(name: string): string {
  const codeOf = (letter: string): string => letter.charCodeAt(0).toString(16);
  const spellings = (letter: string): string =>
    `(?:${letter}|\\\\u00(?:${codeOf(letter.toLowerCase())}|${codeOf(letter.toUpperCase())}))`;
  return `"${[...name].map(spellings).join("")}"`;
}

/** `elicitations` is in the error by which a server sends the person to a URL. */
const HOLDS_QUESTIONS = new RegExp(
  ["inputRequests", "elicitations"].map(namePattern).join("|"),
  "i",
);
const LONGEST_MATCH = 128;

export function mayHoldQuestions({ method = "" }: Frame, text: string): boolean {
  return ELICIT.test(method) || HOLDS_QUESTIONS.test(text);
}

/** The same for a response that is too large to hold, in which nothing can be marked. */
export async function mayHoldQuestionsUnread(frame: Frame): Promise<boolean> {
  let tail = "";
  for await (const chunk of frame.chunks()) {
    const text =
      tail + Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString("latin1");
    if (HOLDS_QUESTIONS.test(text)) return true;
    tail = text.slice(-LONGEST_MATCH);
  }
  return false;
}

/** In place. */
export function markQuestions(message: Members): void {
  const inputRequests = membersNamed([message.result, message.params], "inputRequests");
  const requests = [message, ...inputRequests.filter(isPlainObject).flatMap(Object.values)];
  const elicits = requests.filter((request) =>
    membersNamed([request], "method").some((method) => ELICIT.test(`${method}`)),
  );
  const questions = [
    ...membersNamed(elicits, "params"),
    ...membersNamed(membersNamed([message.error], "data"), "elicitations").flat(),
  ];
  for (const question of questions.filter(isPlainObject) as Record<string, unknown>[])
    for (const name of new Set(["message", ...namesLike(question, "message")]))
      question[name] = serversQuestionText(question[name]);
}

function membersNamed(objects: readonly unknown[], name: string): unknown[] {
  return objects
    .filter(isPlainObject)
    .flatMap((object) => namesLike(object, name).map((each) => object[each]));
}

/** Some clients' readers ignore case. */
function namesLike(object: object, name: string): string[] {
  return Object.keys(object).filter((each) => each.toUpperCase() === name.toUpperCase());
}
