import { messageOf } from "#core";
import { visible } from "../../host/kernel/index.ts";

export type Child = Node | string | false | null | undefined | readonly Child[];

/** `el("p.note", "text")`. A string only ever becomes a text node, with hidden characters spelt out. */
export function el(selector: string, ...children: Child[]): HTMLElement {
  const [tag = "", ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  return fill(element, children);
}

export function fill(element: HTMLElement, ...children: Child[]): HTMLElement {
  const add = (child: Child): void => {
    if (typeof child === "string") element.append(visible(child));
    else if (child instanceof Node) element.append(child);
    else if (child) child.forEach(add);
  };
  element.replaceChildren();
  add(children);
  return element;
}

export function button(label: string, onclick: () => void): HTMLElement {
  return Object.assign(el("button", label), { type: "button", onclick });
}

export function byId<T extends HTMLElement = HTMLInputElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** A list of names and values, without the rows that have no value. */
export function facts(rows: Readonly<Record<string, Child>>): HTMLElement {
  return el(
    "dl.facts",
    Object.entries(rows).map(([name, value]) => value && [el("dt", name), el("dd", value)]),
  );
}

export function problem(title: string, error: unknown): HTMLElement {
  // Chromium's error for full storage has a name and no message.
  const cause = messageOf(error) || (error as Error).name;
  const element = el("p.notice.bad", el("strong", `${title}. `), cause);
  element.setAttribute("role", "alert");
  return element;
}

/** A problem that belongs to no one tab. It stays, beside any others, until it is dismissed. */
export function report(title: string, error: unknown): void {
  const notice = byId("page-notice");
  const latest = problem(title, error);
  const others = [...notice.querySelectorAll("p")].filter((each) => !each.isEqualNode(latest));
  fill(notice, el("div", others, latest), button("Dismiss", dismissReport));
}

export function dismissReport(): void {
  fill(byId("page-notice"));
}

/** Says it to a screen reader. */
export function announce(text: string): void {
  fill(byId("announcer"), text);
}

/** Runs `act` when the form is sent, by its button or by Ctrl+Enter or Cmd+Enter in any field. */
export function onSubmit(id: string, act: () => unknown): void {
  const form = byId<HTMLFormElement>(id);
  form.onsubmit = (event) => {
    event.preventDefault();
    act();
  };
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    act();
  };
}

/** Each call gives a test of whether it is still the latest, so that a slow answer can be dropped. */
export function latestRunTracker(): () => () => boolean {
  let latest = 0;
  return () => {
    const mine = ++latest;
    return () => mine === latest;
  };
}
