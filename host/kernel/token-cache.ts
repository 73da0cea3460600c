import {
  BoundedMap,
  BYTES_FOR_A_PART,
  CAPGATE_SCHEMA,
  type CryptoPort,
  canonicalize,
  detached,
  ExaminedToken,
  rulePartsOf,
  toolsOf,
  utf8Length,
} from "#core";
import type { KernelLimits } from "./options.ts";
import { toJsonText, tokenText } from "./token-text.ts";

export interface TokenEntry {
  readonly text: string;
  readonly examined: ExaminedToken;
  wasKept: boolean;
}

/** The canonical JSON of a delegable token of ours, whose signatures all held. */
interface Parent {
  readonly text: string;
  readonly examined?: undefined;
}

/**
 * Tokens that have verified, found again by their exact text. An entry holds the parse and the
 * signatures' outcomes, which cannot change; the core checks time, trust and scope on every call.
 */
export class TokenCache {
  readonly #entries: BoundedMap<number, TokenEntry | Parent>;
  readonly #crypto: CryptoPort;
  readonly #limits: KernelLimits;

  constructor(crypto: CryptoPort, limits: KernelLimits) {
    this.#entries = new BoundedMap(limits.cacheBytes, (entry) =>
      entry.examined ? weigh(entry) : 128 + 2 * entry.text.length,
    );
    this.#crypto = crypto;
    this.#limits = limits;
  }

  /** The cached token with this text, or else the token freshly read. @throws {InputError} */
  read(token: unknown): TokenEntry {
    const given = tokenText(token, this.#limits);
    const cached = this.#entries.get(fingerprint(given));
    if (cached?.examined && cached.text === given) return cached;
    const text = detached(given);
    const examined = new ExaminedToken(toJsonText(text), this.#crypto, this.#limits);
    const known = examined.lineage.findLast(
      (each) => each !== examined && this.#isKnownParent(each),
    );
    for (const claim of known?.claims() ?? []) claim.settle(true);
    return { text, examined, wasKept: false };
  }

  /** Only for a token that has just verified, so that a flood of bad ones evicts nothing. */
  keep(entry: TokenEntry | undefined): void {
    if (entry === undefined || entry.wasKept) return;
    entry.wasKept = true;
    this.#entries.set(fingerprint(entry.text), entry);
    for (const { token, isDelegable } of entry.examined.lineage) {
      if (!isDelegable || token.schema !== CAPGATE_SCHEMA) continue;
      const text = detached(canonicalize(token));
      this.#entries.set(~fingerprint(text), { text });
    }
  }

  /** Its text holds its ancestors and every signature, so a new child costs only its own. */
  #isKnownParent({ token }: ExaminedToken): boolean {
    const text = canonicalize(token);
    // The complement keeps these apart from the tokens that are presented.
    return this.#entries.get(~fingerprint(text))?.text === text;
  }
}

/** An upper estimate of the heap that an entry holds: its text, its parse and its prepared rules. */
export function weigh({ text, examined }: Omit<TokenEntry, "wasKept">): number {
  const { token, lineage } = examined;
  const parsed = 1024 + 20 * text.length;
  if (token.schema !== CAPGATE_SCHEMA) return parsed;
  const tools = lineage.flatMap((each) => each.token.scope.grants?.flatMap(toolsOf) ?? []);
  // Folding can make eighteen characters of one that is not ASCII.
  const json = toJsonText(text);
  const folded = 48 * (utf8Length(json) - json.length);
  return parsed + folded + 128 * tools.length + BYTES_FOR_A_PART * rulePartsOf(token);
}

/**
 * Hashing the whole text would cost more than the rest of a check. Every 21st character takes
 * in six digits of the signature, wherever that stands. Two texts that collide only evict each other.
 */
function fingerprint(text: string): number {
  let hash = text.length;
  for (let index = 0; index < text.length; index += 21) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  }
  // Thirty bits, which engines keep unboxed.
  return hash >>> 2;
}
