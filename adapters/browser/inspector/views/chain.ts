import type { Token } from "capgate/core";
import { type Child, el } from "../dom.ts";
import { dateText, termView } from "../format.ts";

/** Keys as boxes and links as arrows. Where a link does not start at the last key, the gap shows. */
export function chainView({ id, issuer, subject, delegation_chain = [] }: Token): HTMLElement {
  const [first] = delegation_chain;
  const roleOf = (key: string): string => (key === subject ? "Subject" : "Holder");
  let holder = first?.delegator ?? subject;
  const items = [
    item(undefined, "Issuer", issuer),
    item(el("div.arrow", "issues"), roleOf(holder), holder, first?.capability_id ?? id),
  ];
  const reach = (key: string, tokenId: string): void => {
    if (key !== holder) items.push(item(el("div.arrow.gap", "no link"), roleOf(key), key, tokenId));
  };
  delegation_chain.forEach((link, index) => {
    reach(link.delegator, link.capability_id);
    holder = link.delegatee;
    const held = delegation_chain[index + 1]?.capability_id ?? id;
    const steps = link.attenuations?.map(({ type, ...terms }) => termView(type, terms));
    const arrow = Object.assign(el("div.arrow", "delegates"), { title: dateText(link.timestamp) });
    items.push(item(arrow, roleOf(holder), holder, held, steps));
  });
  reach(subject, id);
  const isUpright = items.length > 3 || matchMedia("(max-width: 720px)").matches;
  return el(isUpright ? "ol.chain.long" : "ol.chain", items);
}

function item(arrow: Child, role: string, key: string, held?: string, steps?: Child): HTMLElement {
  // The same key always has the same colour, so that the eye can follow it.
  const dot = el("span.dot");
  dot.style.background = `hsl(${190 + (Number.parseInt(key.slice(-4), 16) % 150)} 65% 58%)`;
  const short = Object.assign(el("code", `${key.slice(0, 8)}…${key.slice(-6)}`), { title: key });
  const holds = held !== undefined && Object.assign(el("small", `holds ${held}`), { title: held });
  return el("li", arrow, el("div.node", el("strong", dot, role), short, holds, steps));
}
