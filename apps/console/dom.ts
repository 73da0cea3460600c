import { visible } from "../../host/kernel/index.ts";

export type Child = Node | string | false | null | undefined;

/** A string only ever becomes a text node, with its hidden characters spelt out. */
export function nodesOf(children: readonly Child[]): (Node | string)[] {
  return children.flatMap((child) => (typeof child === "string" ? visible(child) : child || []));
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...nodesOf(children));
  return made;
}

/** Text whose line breaks are kept, for an element that has `white-space: pre-wrap`. */
export function withLineBreaks(text: string): Text {
  return new Text(text.split(/\r?\n/).map(visible).join("\n"));
}

export function byId(id: string): HTMLInputElement {
  return document.getElementById(id) as HTMLInputElement;
}
