// A YAML document as plain values, with a note of where each stands. The library's own conversion
// keeps no positions, and its guard against alias bombs refuses an anchor that is merely popular.

import { isAlias, isMap, isScalar, type ParsedNode, type YAMLMap, type YAMLSeq } from "yaml";
import {
  DEFAULT_LIMITS,
  InputError,
  isPlainObject,
  type Json,
  type Place,
  quoteName,
  setMember,
} from "#core";
import type { Refuse } from "./policy-error.ts";
import { readScalar } from "./scalars.ts";
import { TOO_DEEP } from "./syntax.ts";

/** Values and characters together, with each alias written out. */
const MOST_EXPANDED = 4_194_304;

interface Anchored {
  readonly value: Json;
  readonly size: number;
  readonly height: number;
}

type Path = readonly (string | number)[];

export class ValueReader {
  readonly value: Json;

  readonly #text: string;
  readonly #root: ParsedNode;
  readonly #refuse: Refuse;
  readonly #isJson: boolean;
  /** For each object and array, where its members start. An alias shares its anchor's. */
  readonly #offsets = new Map<unknown, ReadonlyMap<string, number>>();
  /** Unset while the anchor's own value is being read. */
  readonly #anchors = new Map<string, Anchored | undefined>();
  #size = 0;
  #deepest = 0;

  constructor(text: string, root: ParsedNode, refuse: Refuse) {
    this.#text = text;
    this.#root = root;
    this.#refuse = refuse;
    this.#isJson = /^\s*\{\s*"/.test(text);
    this.value = this.#read(root, []);
  }

  /** For a place that is not in the file: no value, and the offset of the nearest that is. */
  find(place: Place): { readonly value: unknown; readonly offset: number } {
    if (place === undefined) return { value: this.value, offset: this.#root.range[0] };
    const parent = this.find(place.parent);
    const offset = this.#offsets.get(parent.value)?.get(String(place.name));
    if (offset !== undefined)
      return { value: (parent.value as Record<string, unknown>)[place.name], offset };
    // One item may stand for a list of it.
    return place.name === 0 ? parent : { value: undefined, offset: parent.offset };
  }

  #read(node: ParsedNode, path: Path): Json {
    if (isAlias(node)) {
      const { value, size, height } =
        this.#anchors.get(node.source) ??
        this.#refuse(node.range[0], "this alias is inside its own anchor, so it would never end");
      this.#count(node, size, path.length + height);
      return value;
    }
    const [sizeBefore, deepestBefore] = [this.#size, this.#deepest];
    if (node.anchor) this.#anchors.set(node.anchor, undefined);
    this.#deepest = 0;
    this.#count(node, isScalar(node) ? node.source.length + 1 : 1, path.length);
    const value = this.#valueOf(node, path);
    const height = this.#deepest - path.length;
    if (node.anchor)
      this.#anchors.set(node.anchor, { value, size: this.#size - sizeBefore, height });
    this.#deepest = Math.max(this.#deepest, deepestBefore);
    return value;
  }

  #count({ range }: ParsedNode, size: number, depth: number): void {
    this.#size += size;
    this.#deepest = Math.max(this.#deepest, depth);
    if (depth > DEFAULT_LIMITS.nesting) this.#refuse(range[0], TOO_DEEP);
    if (this.#size > MOST_EXPANDED)
      this.#refuse(
        range[0],
        `with its aliases written out, the policy would have more than ${MOST_EXPANDED} characters`,
      );
  }

  #valueOf(node: ParsedNode, path: Path): Json {
    if (isMap(node)) return this.#objectOf(node as YAMLMap.Parsed, path);
    if (!isScalar(node)) return this.#arrayOf(node as YAMLSeq.Parsed, path);
    const [start, end] = node.range;
    if (start === end && node.type === "PLAIN") this.#refuseEmpty(start, path);
    const value = this.#at(start, () =>
      readScalar(node, this.#text.slice(start, end), {
        isNumberMeant: this.#isJson || ["min", "max"].includes(String(path.at(-1))),
        isInTest: path[0] === "tests",
      }),
    );
    const isFreeText = path.includes("arguments") || path[0] === "definitions";
    const isCutShort = node.type === "PLAIN" && /^ #[^\s#]/.test(this.#text.slice(end, end + 3));
    if (isCutShort && isFreeText && typeof value === "string" && path.at(-1) !== "arguments")
      this.#refuse(
        end + 1,
        "this # starts a comment, which cuts the value short; put the value in single quotes, or a space after the #",
      );
    return value;
  }

  #at<T>(offset: number, read: () => T): T {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return this.#refuse(offset, error.message);
    }
  }

  #refuseEmpty(offset: number, path: Path): never {
    const name = path.at(-1);
    const what = typeof name === "string" ? quoteName(name) : "this item";
    const isRule = path[0] === "servers" && path[3] === "arguments" && path.length === 5;
    const fix = /^ *#[^\s#]/.test(this.#text.slice(offset, offset + 80))
      ? "# starts a comment, so put a value that starts with it in single quotes"
      : isRule
        ? "write {} for any value"
        : "fill it in or take it out";
    return this.#refuse(offset, `${what} is empty; ${fix}`);
  }

  #arrayOf({ items }: YAMLSeq.Parsed, path: Path): Json {
    const array = items.map((item, index) => this.#read(item, [...path, index]));
    this.#offsets.set(array, new Map(items.map(({ range }, index) => [`${index}`, range[0]])));
    return array;
  }

  #objectOf({ items }: YAMLMap.Parsed, path: Path): Json {
    const object: Record<string, Json> = {};
    const offsets = new Map<string, number>();
    const written = new Set<string>();
    for (const { key, value } of items) {
      const name = this.#nameOf(key);
      const [offset] = key.range;
      if (written.has(name))
        this.#refuse(
          offset,
          `${quoteName(name)} is given twice, and one would be lost; join the two`,
        );
      written.add(name);
      if (value === null)
        this.#refuse(
          offset,
          `${quoteName(name)} has no value; put ": " after a name, a list in [ ], and text with a comma in single quotes`,
        );
      const isMerge = this.#text.startsWith("<<", offset) && name === "<<";
      const member = this.#read(value, isMerge ? path : [...path, name]);
      if (isMerge) this.#merge(member, offset, object, offsets);
      else {
        setMember(object, name, member);
        offsets.set(name, offset);
      }
    }
    this.#offsets.set(object, offsets);
    return object;
  }

  /** A name is text as it is typed, even if it looks like a number or like null. */
  #nameOf(key: ParsedNode): string {
    const [start, end] = key.range;
    if (!isScalar(key) || start === end)
      this.#refuse(
        start,
        "expected a name before the colon; if this is one, put it in single quotes",
      );
    if (key.anchor)
      this.#refuse(
        start,
        "the anchor before this name stands for the name alone; put it on the line above",
      );
    this.#count(key, key.source.length, 0);
    if (key.type === "PLAIN") return key.source;
    const setting = { isNumberMeant: false, isInTest: false };
    return this.#at(start, () => readScalar(key, this.#text.slice(start, end), setting) as string);
  }

  /** A member that is written out wins over a merged one, and an earlier source over a later. */
  #merge(
    sources: Json,
    at: number,
    object: Record<string, Json>,
    offsets: Map<string, number>,
  ): void {
    for (const source of Array.isArray(sources) ? sources : [sources]) {
      if (!isPlainObject(source))
        this.#refuse(
          at,
          "<< merges the members of an anchor, as in <<: *common; write '<<' for that very name",
        );
      for (const [name, offset] of this.#offsets.get(source) ?? []) {
        if (offsets.has(name)) continue;
        setMember(object, name, source[name] as Json);
        offsets.set(name, offset);
      }
    }
  }
}
