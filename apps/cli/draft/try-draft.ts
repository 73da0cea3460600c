import { readPolicyFile } from "../../../host/issuing/policy/index.ts";
import { type Trial, trialOf } from "../policy-file.ts";
import { type Draft, yamlText } from "./yaml-text.ts";

/** Reads the draft back from its text and signs it, so that none is printed that would not work. */
export async function tryDraft(draft: Draft): Promise<Trial & { text: string }> {
  const text = yamlText(draft);
  return { text, ...(await trialOf(readPolicyFile(text))) };
}
