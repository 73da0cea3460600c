// Argument rules as a token writes them. `read-rule.ts` is what checks this grammar.

export type Scalar = string | number | bigint | boolean;

export type OneOrMany<T> = T | readonly T[];

/** A rule for each argument by its name, and under `"*"` for the others. Any other is denied. */
export interface ArgumentMap {
  readonly [name: string]: ArgumentRule;
}

/** The one value that passes, a list of those that do, or keywords that must all hold. */
export type ArgumentRule = OneOrMany<Scalar> | Keywords;

/** With none of these, any value passes. Of several patterns, one must fit. */
export interface Keywords {
  readonly is?: OneOrMany<Scalar | null>;
  readonly min?: number | bigint;
  /** If it is not negative, `min` is 0 by default. */
  readonly max?: number | bigint;
  /** In UTF-8 bytes. */
  readonly max_length?: number;
  /** `*` is any run within one segment of a path, and `**` any run at all. */
  readonly like?: OneOrMany<string>;
  readonly not_like?: OneOrMany<string>;
  /** Folders. */
  readonly under?: OneOrMany<string>;
  /** With `under`: patterns as in `.gitignore`. */
  readonly except?: OneOrMany<string>;
  /** Such as `https://api.example.com/v1` or `https://*`. */
  readonly url?: OneOrMany<string>;
  /** Such as `*.example.com` or `192.0.2.0/24`. */
  readonly host?: OneOrMany<string>;
  /** Such as `ops@example.com` or `*@example.com`. */
  readonly email?: OneOrMany<string>;
  /** Such as `git status` or `git log ...`. */
  readonly command?: OneOrMany<string>;
  /** With `command`: the options that may stand for `...`. */
  readonly flags?: OneOrMany<string>;
  /** With `command`: the rule for the other words that stand for `...`. Default `{ under: "." }`. */
  readonly operands?: ArgumentRule;
  /** For each item of an array. */
  readonly each?: ArgumentRule;
  readonly max_items?: number;
  /** For the members of an object. */
  readonly members?: ArgumentMap;
  /** For each name in an object. */
  readonly keys?: ArgumentRule;
  readonly any_of?: readonly ArgumentRule[];
  /** The argument may be absent or `null`. */
  readonly optional?: true;
}

export type Keyword = keyof Keywords;
