import type { Token } from "capgate/core";
import { el } from "../dom.ts";
import { dateText, fromNow } from "../format.ts";

/** The window has a fixed place on the bar, in percent. Time outside it is squeezed into the ends. */
const START = 15;
const END = 85;

export function validityView(token: Token, now: number): HTMLElement {
  const [from, until] = [Number(token.issued_at), Number(token.expires_at)];
  const isInside = now >= from && now < until;
  const marker = el("span.now", el("span", "now"));
  marker.style.left = `${positionOf(now, from, until)}%`;
  const end = (label: string, seconds: number | bigint): HTMLElement =>
    el("p", el("strong", `${label} ${fromNow(Number(seconds) - now)}`), dateText(seconds));
  return el(
    isInside ? "div.validity" : "div.validity.outside",
    el("div.bar", el("span.window"), marker),
    el(
      "div.ends",
      end(now < from ? "Starts" : "Started", token.issued_at),
      end(now < until ? "Expires" : "Expired", token.expires_at),
    ),
  );
}

function positionOf(now: number, from: number, until: number): number {
  const length = Math.max(until - from, 1);
  const beyond = (seconds: number): number => 2 + (9 * seconds) / (seconds + length);
  if (now < from) return START - beyond(from - now);
  if (now >= until) return END + beyond(now - until);
  return START + ((END - START) * (now - from)) / length;
}
