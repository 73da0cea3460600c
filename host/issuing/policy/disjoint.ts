// Whether two rules evidently have no value in common. No verdict rests on this, and where it is not
// evident the answer is no.

import type { ArgumentMap, ArgumentRule, Keywords } from "#core";
import { haveOtherFolders } from "./folders.ts";
import {
  clashAmong,
  hasRange,
  keywordsOf,
  listedValues,
  listOf,
  meets,
  rangeOf,
  requires,
  ruleFor,
} from "./rules.ts";
import { addressSample, commandWords, likeSample } from "./samples.ts";

export function areMapsDisjoint(left: ArgumentMap, right: ArgumentMap): boolean {
  return [...Object.keys(left), ...Object.keys(right)].some((name) => {
    // Otherwise a call without that argument meets both.
    if (!requires(left, name) && !requires(right, name)) return false;
    const [one, other] = [ruleFor(left, name), ruleFor(right, name)];
    return one === undefined || other === undefined || areDisjoint(one, other);
  });
}

function areDisjoint(left: ArgumentRule, right: ArgumentRule): boolean {
  if (meets(null, left) && meets(null, right)) return false;
  const [one, other] = [keywordsOf(left), keywordsOf(right)];
  return (
    excludes(one, other) ||
    excludes(other, one) ||
    clashAmong([...Object.keys(one), ...Object.keys(other)]) !== undefined ||
    haveDisjointPatterns(one, other) ||
    (one.each !== undefined && other.each !== undefined && areDisjoint(one.each, other.each)) ||
    (one.members !== undefined &&
      other.members !== undefined &&
      areMapsDisjoint(one.members, other.members))
  );
}

/** The ways that go in one direction only. */
function excludes(one: Keywords, other: Keywords): boolean {
  const values = listedValues(one);
  if (values !== undefined) return !values.some((value) => meets(value, other));
  const isForbidden = (pattern: string): boolean =>
    !meets(likeSample(pattern), { not_like: other.not_like ?? [] });
  return (
    (hasRange(one) && hasRange(other) && rangeOf(one)[1] < rangeOf(other)[0]) ||
    one.any_of?.every((branch) => areDisjoint(branch, other)) === true ||
    (one.like !== undefined && listOf(one.like).every(isForbidden)) ||
    (one.command !== undefined && listOf(one.command).every((each) => isOtherCommand(each, other)))
  );
}

/** Whether the pattern is one exact command, which the rule's flags or operands refuse. */
function isOtherCommand(
  pattern: string,
  { command, flags = [], operands = { under: "." } }: Keywords,
): boolean {
  const { fixed, takesMore } = commandWords(pattern);
  const isExact = !takesMore && !/[*\\]/.test(pattern);
  return isExact && command !== undefined && !meets(fixed, { command, flags, operands });
}

function haveDisjointPatterns(one: Keywords, other: Keywords): boolean {
  const inAllPairs = (
    keyword: "like" | "url" | "host" | "email" | "command",
    test: (left: string, right: string) => boolean,
  ): boolean =>
    keyword in one &&
    keyword in other &&
    listOf(one[keyword]).every((left) =>
      listOf(other[keyword]).every((right) => test(left, right)),
    );
  return (
    haveOtherFolders(one, other) ||
    inAllPairs("like", haveOtherEnds) ||
    inAllPairs("host", areOtherHosts) ||
    inAllPairs("url", areOtherUrls) ||
    inAllPairs("email", areOtherAddresses) ||
    inAllPairs("command", areOtherCommands)
  );
}

function haveOtherEnds(left: string, right: string): boolean {
  const [one = [], other = []] = [left, right].map((each) => likeSample(each).split("\ue000"));
  if (one.length === 1 || other.length === 1)
    return !meets(likeSample(left), { like: right }) && !meets(likeSample(right), { like: left });
  const [head = "", otherHead = ""] = [one[0], other[0]];
  const [tail = "", otherTail = ""] = [one.at(-1), other.at(-1)];
  return (
    !(head.startsWith(otherHead) || otherHead.startsWith(head)) ||
    !(tail.endsWith(otherTail) || otherTail.endsWith(tail))
  );
}

/** Host patterns nest like folders, so two overlap only if one holds the other. */
function areOtherHosts(left: string, right: string): boolean {
  return (
    !meets(addressSample("host", left), { host: right }) &&
    !meets(addressSample("host", right), { host: left })
  );
}

function areOtherUrls(left: string, right: string): boolean {
  const partsOf = (url: string) => {
    const [, scheme = "", host = "", port = "*", path = ""] =
      /^(.+?):\/\/(\[.*?\]|[^/:]*)(?::([^/]*))?(.*?)\/?$/.exec(url) ?? [];
    return { scheme: scheme.toLowerCase(), host, port: Number(port), path: `${path}/` };
  };
  const [one, other] = [partsOf(left), partsOf(right)];
  return (
    one.scheme !== other.scheme ||
    // A star, or a port that is left out, is no number.
    Math.abs(one.port - other.port) > 0 ||
    !(one.path.startsWith(other.path) || other.path.startsWith(one.path)) ||
    (one.host !== "" && other.host !== "" && areOtherHosts(one.host, other.host))
  );
}

function areOtherAddresses(left: string, right: string): boolean {
  const [local = "", host = ""] = left.toLowerCase().split("@");
  const [otherLocal = "", otherHost = ""] = right.toLowerCase().split("@");
  return (
    (local !== otherLocal && local !== "*" && otherLocal !== "*") || areOtherHosts(host, otherHost)
  );
}

function areOtherCommands(left: string, right: string): boolean {
  const [one, other] = [commandWords(left), commandWords(right)];
  const [shorter, longer] = one.fixed.length <= other.fixed.length ? [one, other] : [other, one];
  return (
    (!shorter.takesMore && shorter.fixed.length < longer.fixed.length) ||
    shorter.fixed.some((word, index) => haveOtherEnds(word, longer.fixed[index] as string))
  );
}
