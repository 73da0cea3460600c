// `domain_exact` and `domain_glob`: whether every host in a call fits a pattern.

import { LimitError, type Place } from "../../json/value.ts";
import type { Work } from "../../rules/work.ts";
import { asciiLowerCase, trimDots, trimWhitespace } from "../../text.ts";
import type { Collector } from "../argument-walk.ts";
import type { Miss } from "../miss.ts";
import { hostHazardOf, hostOf, mustGiveHost } from "../text/host.ts";
import type { KeyRole } from "../text/key-roles.ts";
import { startsLikeUrl } from "../text/url.ts";
import type { Rule } from "./rule.ts";

interface HostPattern {
  /** The same for patterns that mean the same, so that they are tried once. */
  readonly id: string;
  /** The most that trying a host can take. */
  stepsFor(host: string): number;
  fitsForChio(host: string): boolean;
  fitsByLabel(host: string): boolean;
}

interface Trial {
  readonly pattern: HostPattern;
  chioMiss: Miss | undefined;
  addedMiss: Miss | undefined;
}

/** Few patterns fit the same hosts. A token made so that many do is refused, not run for minutes. */
const TRIES_PER_HOST = 16;

/** Tries each host on the patterns that all earlier hosts fitted, so no host has to be kept. */
class HostCollector implements Collector {
  hasHost = false;
  hazard: Miss | undefined;
  work: Work | undefined;
  readonly #trials = new Map<string, Trial>();
  #open: Trial[] = [];
  #triesLeft = 65_536;

  /** Patterns asked for before the walk are tried on every host. */
  trialOf(pattern: HostPattern): Trial {
    let trial = this.#trials.get(pattern.id);
    if (trial === undefined) {
      trial = { pattern, chioMiss: undefined, addedMiss: undefined };
      this.#trials.set(pattern.id, trial);
      this.#open.push(trial);
      this.#triesLeft++;
    }
    return trial;
  }

  readKey(key: string, place: Place): void {
    // `"//"` is how JSON files write a comment.
    if (key !== "//" && startsLikeUrl(key)) this.#read(key, undefined, place, true);
  }

  readText(text: string, role: KeyRole, place: Place): void {
    this.#read(text, role, place, false);
  }

  #read(text: string, role: KeyRole, place: Place, isKey: boolean): void {
    const host = hostOf(text);
    if (host === undefined) {
      if (this.hazard === undefined && mustGiveHost(text, role))
        this.hazard = { cause: "host_unreadable", at: { place, text, isKey } };
      return;
    }
    // Chio reads no keys, so a key may only add a miss of our own.
    if (!isKey) this.hasHost = true;
    this.#triesLeft += TRIES_PER_HOST - this.#open.length;
    if (this.#triesLeft < 0)
      throw new LimitError("made of too many hosts that fit too many of the token's patterns");
    const at = { place, text, isKey };
    const cause = this.hazard === undefined ? hostHazardOf(text) : undefined;
    if (cause !== undefined) this.hazard = { cause, at };
    this.#open = this.#open.filter((trial) => {
      this.work?.spend(trial.pattern.stepsFor(host));
      if (trial.pattern.fitsForChio(host)) {
        if (!trial.pattern.fitsByLabel(host))
          trial.addedMiss ??= { cause: "glob_spans_labels", at };
      } else if (isKey) trial.addedMiss ??= { cause: "host_not_allowed", at };
      else trial.chioMiss = { cause: "host_not_allowed", at };
      return trial.chioMiss === undefined;
    });
  }
}

export function domainExactRule(domain: string): Rule {
  const wanted = asciiLowerCase(trimDots(trimWhitespace(domain)));
  return hostRule({
    id: `=${wanted}`,
    stepsFor: () => wanted.length,
    fitsForChio: (host) => host === wanted,
    fitsByLabel: () => true,
  });
}

export function domainGlobRule(pattern: string): Rule {
  const glob = asciiLowerCase(pattern);
  const isOpen = glob.startsWith("*.") || glob === "*";
  // A run of stars means what one does, and takes longer.
  const short = glob.replace(/\*{2,}/g, "*");
  // What stands between stars is searched for, which may take the product of the two lengths.
  const sought = short.lastIndexOf("*") - short.indexOf("*");
  const rule = hostRule({
    id: `~${glob}`,
    stepsFor: (host) => short.length + (1 + sought) * host.length,
    fitsForChio: (host) => fitsGlob(host, short),
    fitsByLabel: (host) => fitsGlobByLabel(host, short, isOpen),
  });
  return isGlobTooWide(glob) ? { ...rule, addedMiss: () => ({ cause: "glob_too_wide" }) } : rule;
}

/** Anyone can register a name that fits `*example.com` or `10.0.*`. A lone `*` says so openly. */
export function isGlobTooWide(glob: string): boolean {
  return (
    glob !== "*" &&
    glob
      .split(".")
      .slice(-2)
      .some((label) => label.includes("*"))
  );
}

function hostRule(pattern: HostPattern): Rule {
  return {
    prepare(walk) {
      const hosts = walk.collector(HostCollector);
      hosts.work = walk.work;
      hosts.trialOf(pattern);
    },
    chioMiss(walk) {
      const hosts = walk.collector(HostCollector);
      return hosts.hasHost ? hosts.trialOf(pattern).chioMiss : { cause: "no_host" };
    },
    addedMiss(walk) {
      const hosts = walk.collector(HostCollector);
      return hosts.hazard ?? hosts.trialOf(pattern).addedMiss;
    },
  };
}

/** `*` is any run of characters. Taking each piece at its first fit needs no backtracking. */
function fitsGlob(text: string, glob: string): boolean {
  const firstStar = glob.indexOf("*");
  if (firstStar < 0) return text === glob;
  const lastStar = glob.lastIndexOf("*");
  const tail = glob.slice(lastStar + 1);
  if (!text.startsWith(glob.slice(0, firstStar)) || !text.endsWith(tail)) return false;
  let position = firstStar;
  for (let star = firstStar; star < lastStar; ) {
    const piece = glob.slice(star + 1, glob.indexOf("*", star + 1));
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
    star += piece.length + 1;
  }
  return position <= text.length - tail.length;
}

/** Whether a host that fits the glob still does when only a leading `*.` may span dots. */
function fitsGlobByLabel(host: string, glob: string, isOpen: boolean): boolean {
  const fixed = isOpen ? glob.slice(2) : glob;
  if (!fixed.includes("*")) return true;
  const patterns = fixed.split(".");
  const labels = host.split(".");
  const extra = labels.length - patterns.length;
  return (
    (isOpen ? extra > 0 : extra === 0) &&
    patterns.every((pattern, index) => fitsGlob(labels[extra + index] as string, pattern))
  );
}
