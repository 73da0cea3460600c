import * as v from "valibot";
import { isGlobTooWide } from "#core";
import { record, text } from "../../host/gate/schema.ts";
import { listOrEmpty } from "../config/schemas.ts";
import { missingArgumentFault, withKindHint } from "./classify.ts";
import { coveredBy } from "./covered-by.ts";
import { guardOf, NOT_CONCERNED, type ShellGuard } from "./guard.ts";

/** A pattern that can match nothing would be a silent hole in a block list. */
const hostPattern = v.pipe(
  text,
  v.check(
    (glob) => /^[a-z\d*-]+(?:\.[a-z\d*-]+)*$/i.test(glob) && !isGlobTooWide(glob),
    "expected host, or a pattern such as *.example.com",
  ),
);

const hosts = listOrEmpty(hostPattern);

export const EgressSettings = record({ allow: hosts, block: hosts });

export function egressAllowlist({
  allow,
  block,
}: v.InferOutput<typeof EgressSettings>): ShellGuard {
  const fitting = (globs: readonly string[]) =>
    coveredBy(
      globs.map((value) => ({ type: "domain_glob", value })),
      "url",
    );
  // A URL whose host is in doubt fits no pattern at all, so it is never allowed.
  const [isAllowed, isBlocked, hasHost] = [fitting(allow), fitting(block), fitting(["*"])];
  // Another tool's URL may be only data, so it is held to the lists that the policy does have.
  const mayBeNamed = allow.length > 0 ? isAllowed : hasHost;
  const hasLists = allow.length + block.length > 0;

  return guardOf("egress-allowlist", ({ classification }) => {
    const { kind, urls, lacks } = classification;
    const fetches = kind === "egress";
    if (!fetches && !(hasLists && urls.length > 0)) return NOT_CONCERNED;
    if (fetches && lacks) return missingArgumentFault(classification);
    if (urls.some(isBlocked)) return "the host is on the block list";
    return urls.every(fetches ? isAllowed : mayBeNamed)
      ? undefined
      : withKindHint("the host is not on the allow list", classification);
  });
}
