// The form in which an approver decides. It offers only what the shell would accept from them.

import { type ActionDetail, NOTE_LENGTH, type ShellStatus } from "../../host/shell-client/index.ts";
import { type Child, element } from "./dom.ts";

type Decide = (verb: "approve" | "reject", note: string | undefined) => Promise<void>;

export function decisionView(action: ActionDetail, status: ShellStatus, decide: Decide): Child {
  if (action.status !== "pending_approval") return undefined;
  if (action.approvers.includes(status.principal)) return decisionForm(action, status, decide);
  const names = new Intl.ListFormat("en", { type: "disjunction" }).format(action.approvers);
  return element("p", { className: "notice plain" }, `Only ${names} may decide this action.`);
}

function decisionForm(
  { id, approved_by }: ActionDetail,
  status: ShellStatus,
  decide: Decide,
): Child {
  const old = document.getElementById(`note-${id}`) as HTMLTextAreaElement | null;
  const note = element("textarea", { id: `note-${id}`, rows: 2, value: old?.value ?? "" });
  const count = element("p", { id: "note-count" });
  note.setAttribute("aria-describedby", count.id);

  const fields = element("fieldset", {});
  const answer = (verb: "approve" | "reject") => async () => {
    fields.disabled = true;
    await decide(verb, note.value || undefined);
    fields.disabled = false;
  };
  const hasApproved = approved_by.includes(status.principal);
  const isStopped = (status.emergency_stop ?? status.integrity_latch) !== null;
  const signsElsewhere = status.keeps_own_key && !hasApproved;
  const approve = element(
    "button",
    { className: "primary", onclick: answer("approve") },
    hasApproved ? "You have approved" : "Approve",
  );
  const reject = element("button", { className: "danger", onclick: answer("reject") }, "Reject");

  // `maxLength` would cut a pasted note without a word.
  const update = (): void => {
    const { length } = note.value;
    const isOver = length > NOTE_LENGTH;
    const used = `${length.toLocaleString("en")} of ${NOTE_LENGTH.toLocaleString("en")} characters`;
    count.textContent = isOver ? `${used}. Shorten it to decide.` : used;
    count.className = isOver ? "muted over" : "muted";
    note.ariaInvalid = String(isOver);
    reject.disabled = isOver;
    approve.disabled = isOver || hasApproved || isStopped;
  };
  note.oninput = update;
  update();

  fields.append(
    element("label", { htmlFor: note.id }, "Note, which the agent reads too"),
    note,
    count,
    element("p", { className: "buttons" }, !signsElsewhere && approve, reject),
  );
  if (isStopped)
    fields.append(
      element("p", { className: "muted" }, "It can be approved once the stop is lifted."),
    );
  if (signsElsewhere) fields.append(...signingAdvice(id));
  return fields;
}

function signingAdvice(id: string): HTMLElement[] {
  const { href } = new URL(".", location.href);
  return [
    element(
      "p",
      {},
      "You keep your own signing key, so approve from a terminal, with your approver key in CAPGATE_SHELL_KEY:",
    ),
    element("pre", {}, `capgate shell approve ${id} --url ${href} --signing-key YOUR_KEY.pem`),
  ];
}
