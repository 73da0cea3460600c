// Files that are dropped on the page or chosen. What is in one decides where it goes.

import { DEFAULT_LIMITS, InputError, stringifyJson, tokenSizeError } from "capgate/core";
import { naming } from "../../common/naming.ts";
import { type Diagnostic, replay } from "../index.ts";
import { redact } from "../redact.ts";
import { byId, dismissReport, el, report } from "./dom.ts";
import { fieldsOf, readKeys } from "./fields.ts";
import { inspect, showRecorded } from "./tabs/inspect.ts";
import { openReceipt } from "./tabs/receipts.ts";

/** Room for a diagnostic that holds the largest arguments, escaped twice. */
const LARGEST_FILE_MIB = 64;

export function startFiles(): void {
  const picker = byId("file");
  byId("open").onclick = () => picker.click();
  picker.onchange = async () => {
    await openFiles([...(picker.files ?? [])]);
    picker.value = "";
  };
  const highlight = (isOn: boolean) => document.body.classList.toggle("dropping", isOn);
  document.ondragover = (event) => {
    if (highlight(event.dataTransfer?.types.includes("Files") === true)) event.preventDefault();
  };
  document.ondragleave = () => void highlight(false);
  document.ondrop = (event) => {
    highlight(false);
    const files = [...(event.dataTransfer?.files ?? [])];
    if (files.length === 0) return;
    event.preventDefault();
    openFiles(files, (event.target as Element).id);
  };
}

async function openFiles(files: readonly File[], targetId?: string): Promise<void> {
  dismissReport();
  for (const file of files) {
    try {
      if (file.size > LARGEST_FILE_MIB * 2 ** 20)
        throw new InputError(`it is larger than ${LARGEST_FILE_MIB} MiB`);
      await openText((await file.text()).trim(), targetId);
    } catch (error) {
      report(`${file.name} was not opened`, error);
    }
  }
}

async function openText(text: string, targetId = ""): Promise<void> {
  if (text === "") throw new InputError("it is empty");
  const members = membersOf(text);
  if (`${members.schema}`.startsWith("capgate.diagnostic.")) return openDiagnostic(text, members);
  if (`${members.schema}`.startsWith("capgate.history."))
    throw new InputError("it is an exported history, which holds nothing that can be replayed");
  if (members.kernel_key !== undefined) return openReceipt(text);
  // Reading the keys first keeps a private one off the screen.
  const keys = holdsKeys(text, members) ? readKeys(text).join("\n") : undefined;
  if (keys === undefined) {
    if (text.length > 2 * DEFAULT_LIMITS.tokenBytes) throw tokenSizeError(DEFAULT_LIMITS);
    byId(targetId === "parent" || targetId === "root" ? targetId : "token").value = text;
    return inspect();
  }
  byId(targetId === "signers" ? targetId : "issuers").value = keys;
  return targetId === "signers" ? openReceipt(byId("receipt").value) : inspect();
}

function holdsKeys(text: string, { kty, keys }: Record<string, unknown>): boolean {
  return (
    kty !== undefined ||
    Array.isArray(keys) ||
    // OpenSSL may write attributes before a PEM block.
    /^-----BEGIN/m.test(text) ||
    /^(?:\[|(?:p\d+:)?[\da-f]{64})/i.test(text)
  );
}

/** Only to tell what a file is. Whatever takes it reads it again, strictly. */
function membersOf(text: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(text));
  } catch {
    return {};
  }
}

async function openDiagnostic(text: string, members: Record<string, unknown>): Promise<void> {
  const { inputs } = members as Partial<Diagnostic>;
  if (inputs === undefined) {
    const recorded = naming("not a diagnostic", () => redact(members));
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
