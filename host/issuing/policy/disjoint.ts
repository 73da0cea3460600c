// Whether two rules evidently have no value in common. No verdict rests on this, and where it is not
// evident the answer is no.

import { type ArgumentMap, type ArgumentRule, commandWords, type Keywords } from "#core";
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
import { addressSample, likeSample } from "./samples.ts";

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
  function inAllPairs<Parts>(
    keyword: "like" | "url" | "host" | "email" | "command",
    read: (pattern: string) => Parts,
    test: (left: Parts, right: Parts) => boolean,
  ): boolean {
    if (!(keyword in one && keyword in other)) return false;
    const others = listOf(other[keyword]).map(read);
    return listOf(one[keyword])
      .map(read)
      .every((left) => others.every((right) => test(left, right)));
  }
  return (
    haveOtherFolders(one, other) ||
    inAllPairs("like", textOf, haveOtherEnds) ||
    inAllPairs("host", hostOf, areApart) ||
    inAllPairs("url", urlOf, areOtherUrls) ||
    inAllPairs("email", addressOf, areOtherAddresses) ||
    inAllPairs("command", commandOf, areOtherCommands)
  );
}

/** One pattern as a rule, which is prepared once, and a value that stands for all that it passes. */
interface Sampled {
  readonly rule: Keywords;
  readonly sample: string;
}

/** Enough for a literal, and for hosts, which nest like folders. */
function areApart(one: Sampled, other: Sampled): boolean {
  return !meets(one.sample, other.rule) && !meets(other.sample, one.rule);
}

function textOf(like: string) {
  const sample = likeSample(like);
  return { rule: { like }, sample, literals: sample.split("\ue000") };
}

function haveOtherEnds(one: ReturnType<typeof textOf>, other: typeof one): boolean {
  if (one.literals.length === 1 || other.literals.length === 1) return areApart(one, other);
  const [head = "", otherHead = ""] = [one.literals[0], other.literals[0]];
  const [tail = "", otherTail = ""] = [one.literals.at(-1), other.literals.at(-1)];
  return (
    !(head.startsWith(otherHead) || otherHead.startsWith(head)) ||
    !(tail.endsWith(otherTail) || otherTail.endsWith(tail))
  );
}

function hostOf(host: string): Sampled {
  return { rule: { host }, sample: addressSample("host", host) };
}

function urlOf(url: string) {
  const [, scheme = "", host = "", port = "*", path = ""] =
    /^(.+?):\/\/(\[.*?\]|[^/:]*)(?::([^/]*))?(.*?)\/?$/.exec(url) ?? [];
  return {
    scheme: scheme.toLowerCase(),
    host: host && hostOf(host),
    port: Number(port),
    path: `${path}/`,
  };
}

function areOtherUrls(one: ReturnType<typeof urlOf>, other: typeof one): boolean {
  return (
    one.scheme !== other.scheme ||
    // A star, or a port that is left out, is no number.
    Math.abs(one.port - other.port) > 0 ||
    !(one.path.startsWith(other.path) || other.path.startsWith(one.path)) ||
    (one.host !== "" && other.host !== "" && areApart(one.host, other.host))
  );
}

function addressOf(email: string) {
  const [local = "", host = ""] = email.toLowerCase().split("@");
  return { local, host: hostOf(host) };
}

function areOtherAddresses(one: ReturnType<typeof addressOf>, other: typeof one): boolean {
  return (
    (one.local !== other.local && one.local !== "*" && other.local !== "*") ||
    areApart(one.host, other.host)
  );
}

function commandOf(pattern: string) {
  const { fixed, takesMore } = commandWords(pattern);
  return { fixed: fixed.map(textOf), takesMore };
}

function areOtherCommands(one: ReturnType<typeof commandOf>, other: typeof one): boolean {
  const [shorter, longer] = one.fixed.length <= other.fixed.length ? [one, other] : [other, one];
  return (
    (!shorter.takesMore && shorter.fixed.length < longer.fixed.length) ||
    shorter.fixed.some((word, index) => haveOtherEnds(word, longer.fixed[index] as typeof word))
  );
}
