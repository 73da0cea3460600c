// The Approvals page. It is a client of the API like any other.

import { messageOf, stringifyJson } from "#core";
import {
  type ActionDetail,
  createShellClient,
  type ShellClient,
  ShellError,
  type ShellStatus,
} from "../../host/shell-client/index.ts";
import { decisionView } from "./decision.ts";
import { byId, type Child, element, nodesOf } from "./dom.ts";
import { detailView, rowView } from "./views.ts";

const KEY_ITEM = "capgate.approver-key";
const REFRESH_MS = 3000;
const STOPPED =
  "Emergency stop: nothing runs, and nothing can be approved, until an admin resumes.";

let session: { readonly shell: ShellClient; readonly principal: string } | undefined;
let isHeldOnly = true;
let pages = 1;
let refreshes = 0;
/** Whether the problem on show is a refusal that lasts only as long as the stop. */
let isProblemOfStop = false;
/** What each part shows. A part that has not changed is left alone, with its focus and its note. */
const shown = new Map<string, string>();

function show(id: string, version: unknown, children: () => Child[]): void {
  const text = stringifyJson(version);
  if (shown.get(id) !== text) byId(id).replaceChildren(...nodesOf(children()));
  shown.set(id, text);
}

function notify(id: "problem" | "stale" | "stop", message?: string): void {
  show(id, message ?? null, () => [message]);
  byId(id).hidden = message === undefined;
}

/** Runs what the user asked for. What goes wrong with it is shown until they ask for more. */
async function attempt(task: () => Promise<unknown>): Promise<void> {
  notify("problem");
  await task().catch(fail);
}

function isUnknownKey(error: unknown): boolean {
  return error instanceof ShellError && error.status === 401;
}

function fail(error: unknown): void {
  if (isUnknownKey(error)) setSession(undefined);
  isProblemOfStop =
    error instanceof ShellError && ["emergency_stop", "integrity_latch"].includes(error.code);
  notify("problem", isUnknownKey(error) ? "The shell does not know this key." : messageOf(error));
  byId("problem").scrollIntoView({ block: "nearest" });
}

function setSession(next: typeof session): void {
  session = next;
  if (next === undefined) sessionStorage.removeItem(KEY_ITEM);
  for (const id of ["list", "detail"]) show(id, null, () => []);
  show("principal", next?.principal ?? null, () => [next?.principal]);
  for (const id of ["stale", "stop"] as const) notify(id);
  byId("sign-in").hidden = next !== undefined;
  byId("workspace").hidden = byId("session").hidden = next === undefined;
  byId("key").value = "";
}

async function signIn(key: string): Promise<void> {
  const shell = createShellClient({ url: new URL(".", location.href), key });
  const { principal } = await shell.request<ShellStatus>("GET", "/v1/status");
  if (!principal.startsWith("approver:")) throw new Error("This is not an approver's key.");
  sessionStorage.setItem(KEY_ITEM, key);
  setSession({ shell, principal });
  await refresh();
}

/** A failure is shown until a later refresh succeeds. */
async function refresh(): Promise<void> {
  if (session === undefined) return;
  const { shell } = session;
  const thisRefresh = ++refreshes;
  const isLatest = () => thisRefresh === refreshes && session?.shell === shell;
  try {
    await load(shell, isLatest);
  } catch (error) {
    if (!isLatest()) return;
    if (isUnknownKey(error)) fail(error);
    else notify("stale", `This page may be out of date: ${messageOf(error)}.`);
  }
}

async function load(shell: ShellClient, isLatest: () => boolean): Promise<void> {
  const status = await shell.request<ShellStatus>("GET", "/v1/status");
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
  if (!isLatest()) return;

  const stop = status.emergency_stop ?? status.integrity_latch;
  notify("stale");
  if (isProblemOfStop && stop === null) notify("problem");
  notify("stop", stop === null ? undefined : `${STOPPED} The reason given is “${stop}”.`);
  byId("more").hidden = after === null;
  show("list", [id, isHeldOnly, actions.map((each) => [each.id, each.status, each.amount])], () =>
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
  show("detail", [id, open?.trace?.length ?? 0, open?.approved_by ?? [], stop], () =>
    open
      ? detailView(open, controls(shell, status, open), download(shell, open))
      : [
          element(
            "p",
            { className: "empty" },
            id ? "There is no such action." : "Held calls appear here as they arrive.",
          ),
        ],
  );
}

function controls(shell: ShellClient, status: ShellStatus, action: ActionDetail): Child {
  return decisionView(action, status, (verb, note) =>
    attempt(async () => {
      try {
        await shell[verb](action.id, { note });
      } catch (error) {
        if (!(error instanceof ShellError && error.status === 0)) throw error;
        throw new Error(
          "The shell did not confirm your decision. See the trace for whether it arrived.",
        );
      } finally {
        await refresh();
        byId("detail").focus();
      }
    }),
  );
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
  byId("show-held").ariaPressed = String(heldOnly);
  byId("show-all").ariaPressed = String(!heldOnly);
  return attempt(refresh);
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  attempt(() => signIn(byId("key").value.trim()));
};
byId("sign-out").onclick = () => setSession(undefined);
byId("show-held").onclick = () => choose(true);
byId("show-all").onclick = () => choose(false);
byId("more").onclick = () => {
  pages++;
  attempt(refresh);
};
addEventListener("hashchange", () => {
  show("detail", null, () => []);
  attempt(refresh).then(() => byId("detail").focus());
});

const kept = sessionStorage.getItem(KEY_ITEM);
byId("sign-in").hidden = false;
if (kept) await attempt(() => signIn(kept));
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  if (!document.hidden) await refresh();
}
