import { BROKEN_CHAIN, type Fault, firstFault, VIOLATION } from "../fault.ts";
import { aggregateMarkerFault } from "./aggregate.ts";
import { cumulativeMarkerFault } from "./cumulative.ts";
import type { Link } from "./format.ts";

/** Chio words a chain's fault with its prefix in one place and without it in another. */
export interface ChainFault {
  readonly prefix: string;
  readonly text: string;
}

/** Whether each link is signed and follows the one before. It says nothing of the chain's ends. */
export function chainFault(
  chain: readonly Link[] | undefined,
  isLinkSigned: (index: number) => boolean,
): ChainFault | undefined {
  const continuityFault = (link: Link, index: number): Fault => {
    if (!isLinkSigned(index)) return `signature invalid at link index ${index}`;
    const previous = chain?.[index - 1];
    if (previous === undefined) return undefined;
    if (link.delegator !== previous.delegatee) {
      return `link ${index} delegator does not match link ${index - 1} delegatee`;
    }
    return link.timestamp < previous.timestamp
      ? `link ${index} timestamp (${link.timestamp}) precedes link ${index - 1} timestamp (${previous.timestamp})`
      : undefined;
  };
  return firstFault(chain, (link, index) => {
    const markerText =
      aggregateMarkerFault(link.aggregate_budget) ??
      cumulativeMarkerFault(link.cumulative_approval);
    if (markerText !== undefined) return { prefix: VIOLATION, text: markerText };
    const text = continuityFault(link, index);
    return text === undefined ? undefined : { prefix: BROKEN_CHAIN, text };
  });
}
