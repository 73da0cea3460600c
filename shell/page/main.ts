// The Approvals page. It is a client of the API like any other.

import { messageOf, stringifyJson } from "capgate/core";
import type { ActionDetail } from "../../adapters/common/shell/action.ts";
import { createShellClient, type ShellClient } from "../../adapters/common/shell/client.ts";
import { ShellError } from "../../adapters/common/shell/connection.ts";
import { type Child, element, nodesOf, part } from "./dom.ts";
import { detailView, rowView } from "./views.ts";

const KEY_ITEM = "capgate.approver-key";
const REFRESH_MS = 3000;

let session: { readonly shell: ShellClient; readonly principal: string } | undefined;
let isHeldOnly = true;
let pages = 1;
let refreshes = 0;
/** What each part shows. A part that has not changed is left alone, with its focus and its note. */
const shown = new Map<string, string>();

function show(id: string, version: unknown, children: () => Child[]): void {
  const text = stringifyJson(version);
  if (shown.get(id) !== text) part(id).replaceChildren(...nodesOf(children()));
  shown.set(id, text);
}

function complain(message?: string): void {
  show("problem", message ?? null, () => [message]);
  part("problem").hidden = message === undefined;
  if (message !== undefined) part("problem").scrollIntoView({ block: "nearest" });
}

/** Runs what the user asked for, and shows what goes wrong with it. */
async function attempt(task: () => Promise<unknown>): Promise<void> {
  complain();
  await task().catch(fail);
}

function fail(error: unknown): void {
  const isRefused = error instanceof ShellError && error.status === 401;
  if (isRefused) setSession(undefined);
  complain(isRefused ? "The shell does not know this key." : messageOf(error));
}

function setSession(next: typeof session): void {
  session = next;
  if (next === undefined) sessionStorage.removeItem(KEY_ITEM);
  for (const id of ["list", "detail"]) show(id, null, () => []);
  show("principal", next?.principal ?? null, () => [next?.principal]);
  part("sign-in").hidden = next !== undefined;
  part("desk").hidden = part("session").hidden = next === undefined;
  part("key").value = "";
}

async function signIn(key: string): Promise<void> {
  const shell = createShellClient({ url: new URL(".", location.href), key });
  const { principal } = await shell.request<{ principal: string }>("GET", "/v1/status");
  if (!principal.startsWith("approver:")) throw new Error("This is not an approver's key.");
  sessionStorage.setItem(KEY_ITEM, key);
  setSession({ shell, principal });
  await refresh();
}

async function refresh(): Promise<void> {
  if (session === undefined) return;
  const { shell, principal } = session;
  const turn = ++refreshes;
  const actions: ActionDetail[] = [];
  let after: string | null = null;
  for (let page = 0; page < pages && (page === 0 || after); page++) {
    const list = await shell.list({ status: isHeldOnly ? "pending_approval" : undefined, after });
    actions.push(...list.actions);
    after = list.next;
  }
  // Once open, an action stays open: the buttons must never come to mean another one.
  if (!location.hash && actions[0]) history.replaceState(null, "", `#${actions[0].id}`);
  const id = location.hash.slice(1);
  const open = id
    ? await shell
        .get(id)
        .catch((error) => (error.status === 404 ? undefined : Promise.reject(error)))
    : undefined;
  if (turn !== refreshes || session?.shell !== shell) return;

  part("more").hidden = after === null;
  show("list", [id, isHeldOnly, actions.map((each) => [each.id, each.status])], () =>
    actions.length > 0
      ? actions.map(rowView)
      : [
          element(
            "li",
            { className: "empty" },
            isHeldOnly ? "Nothing is waiting." : "No actions yet.",
          ),
        ],
  );
  show("detail", [id, open?.trace?.length ?? 0], () =>
    open
      ? detailView(open, controls(shell, principal, open), download(shell, open))
      : [
          element(
            "p",
            { className: "empty" },
            id ? "There is no such action." : "Held calls appear here as they arrive.",
          ),
        ],
  );
}

function controls(
  shell: ShellClient,
  principal: string,
  { id, status, approved_by }: ActionDetail,
): HTMLElement | undefined {
  if (status !== "pending_approval") return undefined;
  const old = document.getElementById(`note-${id}`) as HTMLTextAreaElement | null;
  const note = element("textarea", {
    id: `note-${id}`,
    rows: 2,
    maxLength: 4096,
    value: old?.value ?? "",
  });
  const fields = element("fieldset", {});
  const answer = (verb: "approve" | "reject") => () =>
    attempt(async () => {
      fields.disabled = true;
      try {
        await shell[verb](id, { note: note.value || undefined });
      } finally {
        fields.disabled = false;
        await refresh();
        part("detail").focus();
      }
    });
  const disabled = approved_by.includes(principal);
  fields.append(
    element("label", { htmlFor: note.id }, "Note for the audit trail"),
    note,
    element(
      "p",
      { className: "buttons" },
      element(
        "button",
        { className: "primary", disabled, onclick: answer("approve") },
        disabled ? "You have approved" : "Approve",
      ),
      element("button", { className: "danger", onclick: answer("reject") }, "Reject"),
    ),
  );
  return fields;
}

function download(shell: ShellClient, { id }: ActionDetail): HTMLElement {
  const save = async (): Promise<void> => {
    const href = URL.createObjectURL(new Blob([stringifyJson(await shell.auditExport(id))]));
    element("a", { href, download: `${id}.audit.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return element(
    "button",
    { className: "download", onclick: () => attempt(save) },
    "Download the audit export",
  );
}

function choose(heldOnly: boolean): Promise<void> {
  [isHeldOnly, pages] = [heldOnly, 1];
  part("show-held").ariaPressed = String(heldOnly);
  part("show-all").ariaPressed = String(!heldOnly);
  return attempt(refresh);
}

part("sign-in").onsubmit = (event) => {
  event.preventDefault();
  attempt(() => signIn(part("key").value.trim()));
};
part("sign-out").onclick = () => setSession(undefined);
part("show-held").onclick = () => choose(true);
part("show-all").onclick = () => choose(false);
part("more").onclick = () => {
  pages++;
  attempt(refresh);
};
addEventListener("hashchange", () => {
  show("detail", null, () => []);
  attempt(refresh).then(() => part("detail").focus());
});

const kept = sessionStorage.getItem(KEY_ITEM);
part("sign-in").hidden = false;
if (kept) await attempt(() => signIn(kept));
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (!document.hidden) await refresh().catch(fail);
}
