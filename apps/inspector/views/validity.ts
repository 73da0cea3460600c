import type { Token } from "#core";
import { systemClock } from "../../../host/kernel/index.ts";
import { el } from "../dom.ts";
import { dateText, fromNow, fromThen } from "../format.ts";

/** The window has a fixed place on the bar, in percent. Time outside it is squeezed into the ends. */
const START = 15;
const END = 85;

/** How to draw each bar again that has no fixed time. */
const redraws = new WeakMap<Element, () => HTMLElement>();

export function validityView(token: Token, fixedAt: number | undefined): HTMLElement {
  const now = fixedAt ?? systemClock();
  const [from, until] = [Number(token.issued_at), Number(token.expires_at)];
  const isInside = now >= from && now < until;
  const position = positionOf(now, from, until);
  const caption = el("span", fixedAt === undefined ? "now" : dateText(fixedAt));
  // A date is too wide to be centred on a marker near either end.
  if (fixedAt !== undefined) caption.style.translate = `-${position}%`;
  const marker = el("span.now", caption);
  marker.style.left = `${position}%`;
  const relative = fixedAt === undefined ? fromNow : fromThen;
  const end = (label: string, seconds: number | bigint): HTMLElement =>
    el("p", el("strong", `${label} ${relative(Number(seconds) - now)}`), dateText(seconds));
  const view = el(
    isInside ? "div.validity" : "div.validity.outside",
    el("div.bar", el("span.window"), marker),
    el(
      "div.ends",
      end(now < from ? "Starts" : "Started", token.issued_at),
      end(now < until ? "Expires" : "Expired", token.expires_at),
    ),
  );
  if (fixedAt === undefined) redraws.set(view, () => validityView(token, undefined));
  return view;
}

/** A bar is replaced only when its words change, which leaves a selection in it alone. */
export function followClock(): void {
  for (const view of document.querySelectorAll(".validity")) {
    const fresh = redraws.get(view)?.();
    if (fresh && fresh.textContent !== view.textContent) view.replaceWith(fresh);
  }
}

function positionOf(now: number, from: number, until: number): number {
  const length = Math.max(until - from, 1);
  const beyond = (seconds: number): number => 2 + (9 * seconds) / (seconds + length);
  if (now < from) return START - beyond(from - now);
  if (now >= until) return END + beyond(now - until);
  return START + ((END - START) * (now - from)) / length;
}
