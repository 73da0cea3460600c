// Files that are dropped on the page or chosen. One goes into the field under it if it can, and
// otherwise where its contents and the open tab say.

import { DEFAULT_LIMITS, InputError, tokenSizeError } from "#core";
import { readPublicKey } from "../../host/crypto/index.ts";
import { openDiagnostic } from "./diagnostics.ts";
import { byId, dismissReport, report } from "./dom.ts";
import { foldIfLong } from "./fields.ts";
import { type Opened, readFile } from "./file-kinds.ts";
import { openTab, showTab, type Tab } from "./tabs/tabs.ts";
import { isAncestor, tokenOf } from "./tokens.ts";
import { readKeys, TRUST } from "./trust.ts";

/** The fields that are for one kind of file. Any other field takes whatever is dropped on it. */
const KIND_OF_FIELD: Readonly<Record<string, Opened["kind"]>> = {
  token: "token",
  parent: "token",
  root: "token",
  issuers: "keys",
  signers: "keys",
  agent: "keys",
  "subject-key": "keys",
  receipt: "receipt",
};

/** Where a file goes that was dropped on no field, and whose kind does not name one. */
const FIELDS_OF_TAB = {
  inspect: { keys: "issuers", json: "arguments", unknown: "token" },
  history: { keys: "issuers", json: "arguments", unknown: "token" },
  playground: { keys: "subject-key", json: "scope", unknown: "scope" },
  receipts: { keys: "signers", json: "receipt", unknown: "receipt" },
} as const;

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
    const target = event.target as Element;
    const isField = target.matches("textarea:read-write, input:read-write");
    openFiles(files, isField ? target.id : undefined);
  };
}

async function openFiles(files: readonly File[], target?: string): Promise<void> {
  dismissReport();
  const refuse = (name: string, error: unknown): void => report(`${name} was not opened`, error);
  const opened: Opened[] = [];
  for (const file of files) {
    await readFile(file).then(
      (each) => opened.push(each),
      (error) => refuse(file.name, error),
    );
  }
  // A diagnostic fills the whole form. A child says which of the tokens are its ancestors. Keys go
  // to the tab that the others have opened.
  const rankOf = ({ kind, text }: Opened): number => {
    if (kind === "token") return -(tokenOf(text)?.delegation_chain?.length ?? 0);
    return { diagnostic: -DEFAULT_LIMITS.tokenBytes, receipt: 0, json: 1, unknown: 1, keys: 2 }[
      kind
    ];
  };
  const filledBy = new Map<string, string>();
  for (const file of opened.toSorted((left, right) => rankOf(left) - rankOf(right))) {
    try {
      const id = fieldFor(file, target, filledBy);
      const earlier = filledBy.get(id);
      if (earlier !== undefined && !(id in TRUST))
        throw new InputError(`${earlier} has filled ${byId(id).labels?.[0]?.textContent}`);
      if (file.kind === "diagnostic") await openDiagnostic(file.text);
      else put(id, file.text);
      filledBy.set(id, file.name);
    } catch (error) {
      refuse(file.name, error);
    }
  }
}

function fieldFor(
  { kind, text }: Opened,
  target: string | undefined,
  filledBy: ReadonlyMap<string, string>,
): string {
  if (kind === "diagnostic") return "token";
  if (target !== undefined && (target in TRUST || !filledBy.has(target))) {
    const wanted = KIND_OF_FIELD[target] ?? kind;
    if (kind === wanted || kind === "json" || kind === "unknown") return target;
  }
  if (kind === "receipt") return "receipt";
  if (kind !== "token") return FIELDS_OF_TAB[openTab()][kind];
  const place = placeOfAncestor(text);
  // An ancestor that is in its place already was opened to be looked at.
  return place && (filledBy.has("token") || byId(place).value !== text) ? place : "token";
}

/** As if it had been typed. */
function put(id: string, text: string): void {
  const field = byId(id);
  const before = field.value;
  const kind = KIND_OF_FIELD[id];
  if (kind === "token" && text.length > 2 * DEFAULT_LIMITS.tokenBytes)
    throw tokenSizeError(DEFAULT_LIMITS);
  if (id === "arguments") foldIfLong(text);
  if (id in TRUST) TRUST[id as keyof typeof TRUST].add(readKeys(text));
  else field.value = kind === "keys" ? readPublicKey(text, "its key") : text;
  showTab(field.closest("[role=tabpanel]")?.id.replace("-panel", "") as Tab);
  field.closest("details")?.setAttribute("open", "");
  field.dispatchEvent(new Event("input", { bubbles: true }));
  if (id === "token" || id === "parent") keepAncestor(before, id);
}

/** A child that is opened after its ancestors moves them down. */
function keepAncestor(text: string, formerId: string): void {
  const place = placeOfAncestor(text);
  if (place !== undefined && place !== formerId) put(place, text);
}

function placeOfAncestor(text: string): "parent" | "root" | undefined {
  const [token, child] = [tokenOf(text), tokenOf(byId("token").value)];
  if (isAncestor(token, child, -1)) return "parent";
  return isAncestor(token, child, 0) ? "root" : undefined;
}
