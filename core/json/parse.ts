import { DEFAULT_LIMITS } from "../limits.ts";
import { quoteName } from "../text.ts";
import { BYTES_OF, type MemoryBudget, memberBytes } from "./memory-cost.ts";
import { addRecentKey, findRecentKey } from "./recent-keys.ts";
import {
  InputError,
  type Json,
  LimitError,
  MAX_U64,
  MIN_I64,
  nestingError,
  setMember,
  WholeDouble,
} from "./value.ts";

export interface ParseOptions {
  /** Levels of arrays and objects. Default 127. */
  readonly nesting?: number;
  /**
   * Top-level members whose value, when it is an object, is returned as its source text and not
   * read. A token inside a request can then be looked up in a cache; whoever takes the text must
   * parse it.
   */
  readonly keepAsText?: readonly string[];
  /** Default: no bound but that on arrays and objects. */
  readonly memory?: MemoryBudget | undefined;
  /** Sees each number and its source text; returns why the number is refused, if it is. */
  readonly numberFault?: (value: Json, literal: string) => string | undefined;
}

/**
 * Reads JSON text, keeping 64-bit integers exact. Duplicate keys, lone surrogates, a byte-order
 * mark and trailing text are errors, and `__proto__` is an ordinary key.
 *
 * @throws {InputError} naming the cause, the line and the column.
 */
export function parseJson(text: string, options: ParseOptions = {}): Json {
  return new Parser(text, options).document();
}

/** Text that `parseJson` cannot read. */
export class JsonSyntaxError extends InputError {
  /** The cause, without its place. */
  readonly fault: string;
  /** Counted from 1, like `column`. Both are unset when the text ends too early. */
  readonly line: number | undefined;
  readonly column: number | undefined;

  constructor(fault: string, line?: number, column?: number) {
    super(
      line === undefined
        ? `${fault}, but the text ends`
        : `${fault} at line ${line}, column ${column}`,
    );
    this.fault = fault;
    this.line = line;
    this.column = column;
  }
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

const UNESCAPED_RUN = /[^"\\\0-\x1f]*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const INTEGER_OF_64_BIT_LENGTH = /^(?!-0)-?\d{1,20}$/;

/** Each takes far more memory than its two characters, and a Worker has 128 MB. */
const MOST_CONTAINERS = 1_048_576;

class Parser {
  readonly #text: string;
  readonly #options: ParseOptions;
  readonly #nesting: number;
  readonly #memory: MemoryBudget | undefined;
  #index = 0;
  #containers = 0;

  constructor(text: string, options: ParseOptions) {
    this.#text = text;
    this.#options = options;
    this.#nesting = options.nesting ?? DEFAULT_LIMITS.nesting;
    this.#memory = options.memory;
  }

  document(): Json {
    if (!this.#text.isWellFormed()) {
      throw this.#error("lone surrogate", this.#text.search(/\p{Surrogate}/u));
    }
    const value = this.#value(0);
    this.#peek();
    if (this.#index < this.#text.length) throw this.#unexpected("unexpected text after the value");
    return value;
  }

  #value(depth: number): Json {
    switch (this.#peek()) {
      case QUOTE: {
        const text = this.#string();
        if (text.length > 1) this.#spend(BYTES_OF.string);
        return text;
      }
      case OPEN_OBJECT:
        return this.#object(depth + 1);
      case OPEN_ARRAY:
        return this.#array(depth + 1);
      case 0x74:
        return this.#word("true", true);
      case 0x66:
        return this.#word("false", false);
      case 0x6e:
        return this.#word("null", null);
      default:
        return this.#number();
    }
  }

  #object(depth: number): Json {
    const members: Record<string, Json> = {};
    this.#spend(BYTES_OF.object);
    if (this.#opensEmpty(depth, CLOSE_OBJECT)) return members;
    let hasIndexKey = false;
    let position = 0;
    let orderBefore = 0;
    do {
      if (this.#peek() !== QUOTE) throw this.#unexpected("expected a key in double quotes");
      const keyStart = this.#index;
      const written = this.#string();
      const known = findRecentKey(written, orderBefore);
      const { key, order } = known ?? addRecentKey(written, orderBefore);
      orderBefore = order;
      this.#spend(memberBytes(position++, known === undefined));
      if (Object.hasOwn(members, key))
        throw this.#error(`duplicate key ${quoteName(key)}`, keyStart);
      if (!this.#takes(COLON)) throw this.#unexpected('expected ":"');
      if (!hasIndexKey && startsWithDigit(key)) {
        hasIndexKey = true;
        keepSparse(members);
        this.#countContainers(3);
        this.#spend(3 * BYTES_OF.object);
      }
      const isKeptAsText =
        depth === 1 && this.#options.keepAsText?.includes(key) && this.#peek() === OPEN_OBJECT;
      setMember(members, key, isKeptAsText ? this.#objectSource() : this.#value(depth));
    } while (this.#takes(COMMA));
    if (!this.#takes(CLOSE_OBJECT)) throw this.#unexpected('expected "," or "}"');
    return members;
  }

  #array(depth: number): Json {
    this.#spend(BYTES_OF.array + BYTES_OF.item);
    if (this.#opensEmpty(depth, CLOSE_ARRAY)) return [];
    const items = [this.#value(depth)];
    while (this.#takes(COMMA)) {
      this.#spend(BYTES_OF.item);
      items.push(this.#value(depth));
    }
    if (!this.#takes(CLOSE_ARRAY)) throw this.#unexpected('expected "," or "]"');
    // `push` leaves room for sixteen more, and a copy has none. The longest would not fit twice.
    return items.length > 1 && items.length < 65_536 ? items.slice() : items;
  }

  #opensEmpty(depth: number, closer: number): boolean {
    if (depth > this.#nesting) throw nestingError(this.#nesting);
    this.#countContainers(1);
    this.#index++;
    return this.#takes(closer);
  }

  #countContainers(count: number): void {
    this.#containers += count;
    if (this.#containers > MOST_CONTAINERS)
      throw new LimitError("made of too many arrays and objects");
  }

  #spend(bytes: number): void {
    if (this.#memory === undefined) return;
    this.#memory.bytes -= bytes;
    if (this.#memory.bytes < 0) throw new LimitError("made of more values than fit in memory");
  }

  #string(): string {
    const start = this.#index;
    // Most strings have no escape, and a slice is far quicker than a call to `JSON.parse`.
    UNESCAPED_RUN.lastIndex = start + 1;
    UNESCAPED_RUN.test(this.#text);
    const end = UNESCAPED_RUN.lastIndex;
    if (this.#text.charCodeAt(end) === QUOTE) {
      this.#index = end + 1;
      return this.#text.slice(start + 1, end);
    }
    this.#skipString();
    this.#spend(2 * (this.#index - start));
    let value: string;
    try {
      value = JSON.parse(this.#text.slice(start, this.#index));
    } catch {
      throw this.#error("bad escape or raw control character in the string", start);
    }
    if (!value.isWellFormed()) throw this.#error("lone surrogate in the string", start);
    return value;
  }

  #skipString(): void {
    let end = this.#index;
    let backslashes: number;
    do {
      end = this.#text.indexOf('"', end + 1);
      if (end < 0) throw this.#error("unterminated string");
      backslashes = 0;
      while (this.#text.charCodeAt(end - backslashes - 1) === BACKSLASH) backslashes++;
    } while (backslashes % 2 === 1);
    this.#index = end + 1;
  }

  #objectSource(): string {
    const start = this.#index;
    let open = 0;
    do {
      const char = this.#text.charCodeAt(this.#index);
      if (Number.isNaN(char)) throw this.#error("unterminated object", start);
      if (char === OPEN_OBJECT) open++;
      if (char === CLOSE_OBJECT) open--;
      if (char === QUOTE) this.#skipString();
      else this.#index++;
    } while (open > 0);
    return this.#text.slice(start, this.#index);
  }

  #number(): Json {
    NUMBER.lastIndex = this.#index;
    if (!NUMBER.test(this.#text)) throw this.#unexpected("expected a value");
    const literal = this.#text.slice(this.#index, NUMBER.lastIndex);
    const double = Number(literal);
    if (!Number.isFinite(double)) throw this.#error("number out of range");
    const value = Number.isInteger(double) ? wholeNumber(literal, double) : double;
    const fault = this.#options.numberFault?.(value, literal);
    if (fault !== undefined) throw this.#error(fault);
    if (value !== (double | 0)) this.#spend(numberBytes(value));
    this.#index += literal.length;
    return value;
  }

  #word(word: string, value: Json): Json {
    if (!this.#text.startsWith(word, this.#index)) throw this.#unexpected("expected a value");
    this.#index += word.length;
    return value;
  }

  /** Skips white space and gives the next character, or -1 at the end. */
  #peek(): number {
    for (; this.#index < this.#text.length; this.#index++) {
      const char = this.#text.charCodeAt(this.#index);
      if (char !== 0x20 && char !== 0x0a && char !== 0x0d && char !== 0x09) return char;
    }
    return -1;
  }

  #takes(char: number): boolean {
    if (this.#peek() !== char) return false;
    this.#index++;
    return true;
  }

  /** People write comments and trailing commas, and "expected a key" would not tell them so. */
  #unexpected(expectation: string): JsonSyntaxError {
    const ahead = this.#text.slice(this.#index, this.#index + 2);
    if (/^(#|\/[/*])/.test(ahead)) return this.#error("JSON allows no comment, and one starts");
    const before = this.#text.slice(0, this.#index).trimEnd();
    return /^[\]}]/.test(ahead) && before.endsWith(",")
      ? this.#error("JSON allows no trailing comma, and there is one", before.length - 1)
      : this.#error(expectation);
  }

  #error(cause: string, index = this.#index): JsonSyntaxError {
    if (index >= this.#text.length) return new JsonSyntaxError(cause);
    let line = 1;
    let lineStart = 0;
    for (let at = 0; at < index; at++) {
      if (this.#text.charCodeAt(at) !== 0x0a) continue;
      line++;
      lineStart = at + 1;
    }
    return new JsonSyntaxError(cause, line, index - lineStart + 1);
  }
}

function wholeNumber(literal: string, double: number): Json {
  if (!INTEGER_OF_64_BIT_LENGTH.test(literal)) return new WholeDouble(double);
  if (Number.isSafeInteger(double)) return double;
  const exact = BigInt(literal);
  return exact >= MIN_I64 && exact <= MAX_U64 ? exact : new WholeDouble(double);
}

function numberBytes(value: Json): number {
  return value instanceof WholeDouble ? BYTES_OF.wholeDouble + BYTES_OF.number : BYTES_OF.number;
}

function startsWithDigit(key: string): boolean {
  const first = key.charCodeAt(0);
  return first >= 0x30 && first <= 0x39;
}

/**
 * Given the key `1023`, V8 would allocate an array that long: 12 KB for ten characters of input.
 * An object that has once had the highest index keeps its indexes in a table, the size of three.
 */
function keepSparse(members: Record<string, Json>): void {
  members[0xffff_fffe] = null;
  delete members[0xffff_fffe];
}
