// A downloaded verdict, replayed if it has its inputs and otherwise shown as recorded.

import { prefixErrors, stringifyJson } from "#core";
import { redact } from "../../adapters/browser/index.ts";
import { type Diagnostic, replay } from "../../adapters/browser/public.ts";
import { el } from "./dom.ts";
import { fieldsOf } from "./fields.ts";
import { showRecorded } from "./tabs/inspect.ts";

export async function openDiagnostic(text: string): Promise<void> {
  const members: Partial<Diagnostic> = JSON.parse(text);
  const { inputs } = members;
  if (inputs === undefined) {
    const recorded = prefixErrors("not a diagnostic", () => redact(members));
    const why = "The file has no inputs, so this is only what it says was decided.";
    return showRecorded(recorded, el("p.notice", el("strong", "Not replayed. "), why));
  }
  const { identical, differences, diagnostic } = await replay(text);
  const json = (value: unknown) =>
    el("code", value === undefined ? "nothing" : stringifyJson(value));
  const notice = el(
    identical ? "div.notice" : "div.notice.bad",
    el("strong", identical ? "Replayed: the same verdict. " : "Replayed: the verdict differs. "),
    "The issuers and the time come from the file, so this does not show that it is genuine.",
    differences.map(({ member, recorded, replayed }) =>
      el("p", `${member} was `, json(recorded), ", and is now ", json(replayed)),
    ),
  );
  showRecorded({ ...diagnostic, inputs }, notice, fieldsOf(inputs, diagnostic.now));
}
