import {
  expected,
  isGlobTooWide,
  list,
  record,
  type Shape,
  type TypeOf,
  text,
  withDefault,
} from "capgate/core";
import { lackOf } from "./classify.ts";
import { coveredBy } from "./covered-by.ts";
import { guardOf, NOT_CONCERNED, type ShellGuard } from "./guard.ts";

/** A pattern that can match nothing would be a silent hole in a block list. */
const hostPattern: Shape<string> = (value, place) => {
  const glob = text(value, place);
  return /^[a-z\d*-]+(?:\.[a-z\d*-]+)*$/i.test(glob) && !isGlobTooWide(glob)
    ? glob
    : expected("host, or a pattern such as *.example.com", value, place);
};

const hosts = withDefault(list(hostPattern), []);

export const EgressSettings = record({ allow: hosts, block: hosts });

export function egressAllowlist({ allow, block }: TypeOf<typeof EgressSettings>): ShellGuard {
  const fitting = (globs: readonly string[]) =>
    coveredBy(
      globs.map((value) => ({ type: "domain_glob", value })),
      "url",
    );
  // A URL whose host is in doubt fits no pattern at all, so it is never allowed.
  const [isAllowed, isBlocked] = [fitting(allow), fitting(block)];

  return guardOf("egress-allowlist", ({ classification }) => {
    const { kind, texts: urls, lacks } = classification;
    if (kind !== "egress") return NOT_CONCERNED;
    if (lacks) return lackOf(classification);
    if (urls.some(isBlocked)) return "the host is on the block list";
    return urls.every(isAllowed) ? undefined : "the host is not on the allow list";
  });
}
