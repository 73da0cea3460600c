import { fileName, refusedIn, saveJson } from "../../../adapters/browser/index.ts";
import {
  type Diagnostic,
  downloadDiagnostic,
  type HistoryEntry,
  type HistoryFilter,
  openHistory,
} from "../../../adapters/browser/public.ts";
import {
  button,
  byId,
  dismissReport,
  el,
  fill,
  latestRunTracker,
  problem,
  report,
} from "../dom.ts";
import { dateText } from "../format.ts";
import { verdictView } from "../views/verdict.ts";
import { onShow } from "./tabs.ts";

const startRun = latestRunTracker();
const opened = openHistory({
  onChange: () => refresh(),
  onError: (error) => report("This check was not saved to the history", error),
});
/** The `before` of each page that led to the one on show. */
let trail: number[] = [];

export async function remember(diagnostic: Diagnostic): Promise<void> {
  if (await (await opened).add(diagnostic)) dismissReport();
}

export function startHistory(): void {
  onShow("history", refresh);
  byId("history-filter").oninput = () => turnTo([]);
  byId("export").onclick = () =>
    opened
      .then(async (history) => saveJson(fileName(["history"]), await history.export(filter())))
      .catch((error) => report("The history was not exported", error));
  byId("clear").onclick = async () => {
    if (!confirm("Delete every check in the history? This cannot be undone.")) return;
    trail = [];
    await (await opened).clear().catch((error) => report("The history was not cleared", error));
  };
  byId("newer").onclick = () => turnTo(trail.slice(0, -1));
}

function turnTo(pages: number[]): void {
  trail = pages;
  refresh();
}

function filter(): HistoryFilter {
  const verdict = (byId("outcome-filter").value || undefined) as HistoryFilter["verdict"];
  return { verdict, text: byId("text-filter").value.trim() };
}

async function refresh(): Promise<void> {
  if (byId("history-panel").hidden) return;
  const isLatest = startRun();
  const history = await opened;
  try {
    // The count waits for any search under way, so that fast typing does not queue one for each key.
    const count = await history.count();
    if (!isLatest()) return;
    const { entries, next } = await history.list({ ...filter(), before: trail.at(-1) });
    if (!isLatest()) return;
    const empty = count === 0 ? "Nothing yet. Each press of Check is kept here." : "Nothing fits.";
    fill(byId("entries"), entries.length > 0 ? entries.map(entryView) : el("p.empty", empty));
    fill(byId("history-count"), `${count.toLocaleString("en")} kept`);
    byId("export").disabled = entries.length === 0;
    byId("clear").disabled = count === 0;
    byId("pages").hidden = trail.length === 0 && next === undefined;
    byId("newer").disabled = trail.length === 0;
    byId("older").disabled = next === undefined;
    const older = [...trail, next as number];
    byId("older").onclick = () => turnTo(older);
  } catch (error) {
    fill(byId("entries"), problem("The history cannot be read", error));
  }
}

function entryView({ saved_at, diagnostic }: HistoryEntry): HTMLElement {
  const { verdict, call, token, now } = diagnostic;
  const refused = refusedIn(diagnostic).join(", ");
  const wasAtOtherTime = now !== null && Math.abs(now - saved_at) > 60;
  const body = el("div");
  const details = el(
    "details.entry",
    el(
      "summary",
      verdict.verdict === "deny"
        ? el("span.pill.bad", "Denied")
        : el("span.pill.pending", "Covered"),
      el("code", call ? `${call.server_id}/${call.tool_name}` : "unreadable call"),
      el("span", verdict.code),
      el("span.muted", token?.id),
      el("span.muted.saved", dateText(saved_at)),
      refused !== "" && el("mark", refused),
      wasAtOtherTime && el("span.as-of", `As of ${dateText(now)}`),
    ),
    body,
  );
  const download = (): HTMLElement => button("Download", () => downloadDiagnostic(diagnostic));
  details.ontoggle = () =>
    fill(body, verdictView(diagnostic, now ?? undefined), el("div.actions", download()));
  return details;
}
