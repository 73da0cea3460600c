// Patterns with stars, matched by searching for what stands between them.

import type { Work } from "../work.ts";

/** Literal text, and the star before it. The first piece of a pattern has none, whatever it says. */
export interface Piece {
  /** `*` stops at a separator or a control, and `**` at nothing. */
  readonly afterStar: "*" | "**";
  readonly literal: string;
}

const STOPS_A_STAR = /[/\\\0-\x1f\x7f-\x9f\u2028\u2029]/;

/** An engine's search may take the product of the two lengths, so it is given no more than this. */
const LONGEST_SOUGHT = 16;

const STEPS_FOR_A_PIECE = 4;

/** `\` makes the next character literal. A string says why the text is no pattern. */
export function readPieces(pattern: string): Piece[] | string {
  const pieces: { afterStar: Piece["afterStar"]; literal: string }[] = [];
  let piece: (typeof pieces)[number] = { afterStar: "*", literal: "" };
  for (const [part] of pattern.matchAll(/\*+|\\.?|[^*\\]+/gs)) {
    if (part === "\\") return "a pattern does not end in a lone \\; write \\\\ for a backslash";
    if (part.startsWith("*")) {
      pieces.push(piece);
      piece = { afterStar: part === "*" ? "*" : "**", literal: "" };
    } else piece.literal += part.startsWith("\\") ? part.slice(1) : part;
  }
  return [...pieces, piece];
}

export class Glob {
  /** What stands before the first star. */
  readonly head: string;
  readonly hasStar: boolean;
  readonly #pieces: readonly Piece[];

  constructor(pieces: readonly Piece[]) {
    this.head = pieces[0]?.literal ?? "";
    this.hasStar = pieces.length > 1;
    this.#pieces = pieces;
  }

  /** Whether it has just one star, and the text has what stands on either side of that. */
  hasEndsOf(text: string): boolean {
    const tail = this.#pieces.length === 2 ? this.#pieces[1]?.literal : undefined;
    return (
      tail !== undefined &&
      text.startsWith(this.head) &&
      text.slice(this.head.length).endsWith(tail)
    );
  }

  /**
   * Each piece is taken at its first place. If a `*` cannot reach that, no earlier `*` can help, so
   * only the latest `**` is ever made longer.
   */
  fits(text: string, work: Work): boolean {
    const isAlike = text.charCodeAt(0) === this.head.charCodeAt(0);
    work.spend(STEPS_FOR_A_PIECE + (isAlike ? this.head.length : 0));
    if (!this.hasStar) return text === this.head;
    if (!text.startsWith(this.head)) return false;

    let from = this.head.length;
    let retryIndex = 0;
    let retryFrom = 0;
    for (let index = 1; index < this.#pieces.length; index++) {
      const { afterStar, literal } = this.#pieces[index] as Piece;
      const isLast = index === this.#pieces.length - 1;
      const at = isLast ? findAtEnd(text, literal, work) : find(text, literal, from, work);
      if (at < from) return false;
      if (afterStar === "**") {
        retryIndex = index;
        retryFrom = at + 1;
      } else if (stopsAStar(text.slice(from, at), work)) {
        if (retryIndex === 0) return false;
        index = retryIndex - 1;
        from = retryFrom;
        continue;
      }
      from = at + literal.length;
    }
    return true;
  }
}

function stopsAStar(run: string, work: Work): boolean {
  const stop = run.search(STOPS_A_STAR);
  work.spend(STEPS_FOR_A_PIECE + (stop < 0 ? run.length : stop));
  return stop >= 0;
}

function findAtEnd(text: string, literal: string, work: Work): number {
  work.spend(STEPS_FOR_A_PIECE + literal.length);
  return text.endsWith(literal) ? text.length - literal.length : -1;
}

function find(text: string, literal: string, start: number, work: Work): number {
  const sought = literal.slice(0, LONGEST_SOUGHT);
  for (let from = start; ; ) {
    const at = text.indexOf(sought, from);
    work.spend(STEPS_FOR_A_PIECE + literal.length + (at < 0 ? text.length : at) - from);
    if (at < 0 || text.startsWith(literal, at)) return at;
    from = at + 1;
  }
}
