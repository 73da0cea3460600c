// `like` and `not_like`.

import { trimWhile } from "../../text.ts";
import { type Check, isText, patterns, type Source, textsOf } from "../check.ts";
import { miss, quoted } from "../miss.ts";
import { fold } from "../text/fold.ts";
import { Glob, readPieces } from "../text/glob.ts";
import { climbs } from "../text/readings.ts";
import type { Work } from "../work.ts";

/** A star never lets a name become a path or an option. */
export class LikePattern {
  readonly #glob: Glob;

  private constructor(glob: Glob) {
    this.#glob = glob;
  }

  /** A string says why the text is no pattern. */
  static read(text: string): LikePattern | string {
    const pieces = readPieces(text);
    return typeof pieces === "string" ? pieces : new LikePattern(new Glob(pieces));
  }

  get hasStar(): boolean {
    return this.#glob.hasStar;
  }

  seemsToFit(text: string): boolean {
    return this.#glob.hasEndsOf(text);
  }

  fits(text: string, work: Work): boolean {
    const glob = this.#glob;
    if (!glob.fits(text, work)) return false;
    if (!glob.hasStar) return true;
    const isOption = glob.head === "" && text.startsWith("-");
    return !isOption && !climbs(text, work) && !text.includes("\0");
  }
}

export function like(source: Source): Check {
  const all = source.read("like", patterns(LikePattern.read));
  const demand = (manner: string): string => `a string like ${quoted(textsOf(all))}${manner}`;
  const unlike = miss("like", () => demand(""));
  const tooFar = miss(
    "like",
    () => demand(", where * stops at a slash or a control, and no star stands for .. or a first -"),
    1,
  );
  return (value, work) => {
    if (!isText(value, work)) return unlike;
    for (const { prepared } of all) if (prepared.fits(value, work)) return undefined;
    return all.some(({ prepared }) => prepared.seemsToFit(value)) ? tooFar : unlike;
  };
}

export function notLike(source: Source): Check {
  const all = source.read("not_like", patterns(readForbidden));
  const forbidden = miss("not_like", () => `a string not like ${quoted(textsOf(all))} (not_like)`);
  return (value, work) => {
    // A reader in C would end the text at U+0000, and some trim controls as they trim white space.
    if (!isText(value, work) || value.includes("\0")) return forbidden;
    const folded = trimWhile(fold(value, work), (char) => /[\p{White_Space}\p{Cc}]/u.test(char));
    for (const { prepared } of all) if (prepared.fits(folded, work)) return forbidden;
    return undefined;
  };
}

/** The pieces are folded one by one, or a full-width asterisk would become a star. */
function readForbidden(text: string): Glob | string {
  const pieces = readPieces(text);
  return typeof pieces === "string"
    ? pieces
    : new Glob(pieces.map(({ literal }) => ({ afterStar: "**", literal: fold(literal) })));
}
