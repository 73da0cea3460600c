// `email`: one or more recipients, all of whom must fit.

import { type Check, isText, patterns, type Source, textsOf } from "../check.ts";
import { absent, listed, miss } from "../miss.ts";
import { apexHint, type HostPattern, readHost, readHostPattern } from "../text/host-pattern.ts";
import { hasControl } from "../text/readings.ts";
import type { Work } from "../work.ts";

interface AddressPattern {
  /** In lower case, or `*`. */
  readonly local: string;
  readonly fitsHost: HostPattern;
}

/** No `%` or `!`, with which a relay sends the mail on, and no `-` first, which makes an option. */
const LOCAL_PART = /^(?!-)[\w.+'-]+?$/;

/**
 * `address`, `Name <address>` or `"Name" <address>`, up to the next `,` or `;`. No name can hold an
 * address, start a group or hide one in an encoded word. The runs are lazy and cannot overlap.
 */
const RECIPIENT =
  / *?(?! )(?:(?:"[^@<>\\:"]*?" *?|[^@<>\\:",;()[\]]*?)<([^<>]*?)>|([^ ,;<>]+?)) *?(?:[,;](?!$)|$)/y;

const STEPS_FOR_A_RECIPIENT = 64;

export function email(source: Source): Check {
  const all = source.read("email", patterns(readPattern));
  const demand = (): string =>
    `email addresses that each fit ${listed(textsOf(all))}${apexHint(textsOf(all))}`;
  const other = miss("email", demand);
  const none = absent(other);

  function isAllowed(address: string, work: Work): boolean {
    const at = address.indexOf("@");
    const [local, domain] = [address.slice(0, at), address.slice(at + 1)];
    const isPlain = at > 0 && LOCAL_PART.test(local) && !/[@:[]/.test(domain);
    const host = isPlain ? readHost(domain, work) : undefined;
    if (host === undefined) return false;
    const name = local.toLowerCase();
    work.spend(all.length);
    return all.some(
      ({ prepared }) =>
        (prepared.local === "*" || prepared.local === name) && prepared.fitsHost(host, work),
    );
  }

  function areAllowed(recipients: unknown, work: Work): boolean {
    if (!isText(recipients, work) || hasControl(recipients) || recipients.includes("=?"))
      return false;
    let at = 0;
    do {
      RECIPIENT.lastIndex = at;
      const found = RECIPIENT.exec(recipients);
      if (found === null) return false;
      at = RECIPIENT.lastIndex;
      work.spend(STEPS_FOR_A_RECIPIENT + 8 * found[0].length);
      if (!isAllowed((found[1] ?? found[2]) as string, work)) return false;
    } while (at < recipients.length);
    return true;
  }

  return (value, work) => {
    const lists: readonly unknown[] = Array.isArray(value) ? value : [value];
    if (value === "" || lists.length === 0) return none;
    return lists.every((each) => areAllowed(each, work)) ? undefined : other;
  };
}

/** A string says why the text is no pattern. */
function readPattern(text: string): AddressPattern | string {
  const [local = "", domain, more] = text.split("@", 3);
  const isAddress = LOCAL_PART.test(local) && !domain?.includes("*");
  if (domain === undefined || more !== undefined || !(local === "*" || isAddress))
    return "an email pattern is an address, or *@ and a host pattern";
  const fitsHost = readHostPattern(domain);
  return typeof fitsHost === "string" ? fitsHost : { local: local.toLowerCase(), fitsHost };
}
