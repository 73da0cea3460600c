// `host`: a bare host, with no port.

import { type Check, isText, patterns, type Source, textsOf } from "../check.ts";
import { listed, miss } from "../miss.ts";
import { apexHint, readHost, readHostPattern } from "../text/host-pattern.ts";

export function host(source: Source): Check {
  const all = source.read("host", patterns(readHostPattern));
  const demand = (): string =>
    `a host, with no port, that fits ${listed(textsOf(all))}${apexHint(textsOf(all))}`;
  const other = miss("host", demand);
  return (value, work) => {
    const given = isText(value, work) ? readHost(value, work) : undefined;
    if (given === undefined) return other;
    for (const { prepared } of all) if (prepared(given, work)) return undefined;
    return other;
  };
}
