// An OpenAPI document, and the local files that its references lead to. Nothing is fetched.

import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { unescape as decodeEscapes } from "node:querystring";
import { CORE_SCHEMA, load, mergeTag, YAMLException } from "js-yaml";
import { isPlainObject, quoteName } from "#core";
import { isInside } from "../../../../adapters/node/index.ts";
import { Misuse } from "../../exit.ts";
import { nameOf, readTextNow } from "../../input.ts";
import { pointedTo, type Schema } from "../init/schema.ts";

/** On what stands in for the target of a `$ref` that cannot be followed: why not. */
const BROKEN = Symbol("broken");

const LONGEST_CHAIN = 64;
const YAML = { schema: CORE_SCHEMA.withTags(mergeTag), maxDepth: 256, maxTotalMergeKeys: 1e6 };

/** Why an operation is left out, as a sentence's end. */
export class Unservable extends Error {}

export class ApiDocument {
  readonly root: Schema;
  readonly #file: string;
  readonly #folders: readonly string[];
  /** By real path. */
  readonly #files = new Map<string, unknown>();
  /** The file that holds each `$ref`, unless that is the first. */
  readonly #homes = new WeakMap<object, string>();
  readonly #targets = new WeakMap<object, unknown>();

  /** @throws {Misuse} */
  constructor(file: string, text: string) {
    this.root = objectOf(parse(text, nameOf(file)));
    const { openapi, swagger } = this.root;
    if (!/^3(?:\.[0-2](?:\.|$)|$)/.test(textOf(openapi)) && !/^2(?:\.0|$)/.test(textOf(swagger)))
      throw new Misuse(`${nameOf(file)}: expected openapi: 3.0, 3.1 or 3.2, or swagger: 2.0`);
    this.#file = isFile(file) ? realpathSync(file) : resolve("-");
    this.#folders = [dirname(this.#file), realpathSync(".")];
    this.#files.set(this.#file, this.root);
  }

  /** One step. A broken reference matters only where `refuseBroken` meets it. @throws {Misuse} */
  readonly targetOf = (holder: Schema): unknown => {
    if (typeof holder.$ref !== "string") return undefined;
    if (!this.#targets.has(holder))
      this.#targets.set(holder, this.#find(holder.$ref, this.#homes.get(holder) ?? this.#file));
    return this.#targets.get(holder);
  };

  /** Every step, for what is no schema. What stands beside a `$ref` wins. @throws {Unservable} */
  follow(value: unknown): Schema {
    const chain = [objectOf(value)];
    for (const each of chain) {
      refuseBroken(each);
      if (chain.length > LONGEST_CHAIN) throw new Unservable("a $ref leads in a circle");
      if (typeof each.$ref === "string") chain.push(objectOf(this.targetOf(each)));
    }
    return Object.fromEntries(chain.reverse().flatMap(Object.entries));
  }

  #find(reference: string, from: string): unknown {
    const broken = (why: string) => ({ [BROKEN]: `the $ref ${quoteName(reference)} ${why}` });
    const [address = "", pointer = ""] = reference.split("#", 2).map((it) => decodeEscapes(it));
    // A URL may hold a key, so it is not repeated.
    if (/^(?:[a-z][a-z\d+.-]*:|[/\\]{2})/i.test(address))
      return { [BROKEN]: "a $ref is a URL, and nothing is fetched" };
    let file = from;
    if (address !== "") {
      const named = resolve(dirname(from), address);
      if (!isFile(named)) return broken("names no file");
      file = realpathSync(named);
      if (!this.#folders.some((folder) => isInside(folder, file)))
        return broken("leads out of the document's folder and the current one");
    }
    const target = /^(?:\/|$)/.test(pointer) ? pointedTo(this.#read(file), pointer) : undefined;
    return isPlainObject(target) || typeof target === "boolean" ? target : broken("leads nowhere");
  }

  #read(file: string): unknown {
    if (!this.#files.has(file)) {
      const content = parse(readTextNow(file), file);
      this.#files.set(file, content);
      const parts = new Set([content]);
      for (const part of parts) {
        if (typeof part !== "object" || part === null) continue;
        if ("$ref" in part) this.#homes.set(part, file);
        for (const member of Object.values(part)) parts.add(member);
      }
    }
    return this.#files.get(file);
  }
}

/** @throws {Unservable} */
export function refuseBroken(target: object): void {
  if (BROKEN in target) throw new Unservable(target[BROKEN] as string);
}

/** JSON is YAML too. A repeated key is refused, since it would hide an operation. */
function parse(text: string, name: string): unknown {
  try {
    return load(text, YAML);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const { mark } = error;
    const reason = /^\s*```/.test(text) ? "it is inside a Markdown fence, and fails" : error.reason;
    const where = mark ? ` at line ${mark.line + 1}, column ${mark.column + 1}` : "";
    throw new Misuse(`${name}: it is not valid YAML or JSON: ${reason}${where}`);
  }
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

// Few documents are valid throughout, so a member of the wrong type counts as absent.

export function objectOf(value: unknown): Schema {
  return isPlainObject(value) ? value : {};
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

/** YAML reads a name such as `404` as a number. */
export function textOf(value: unknown): string {
  return ["string", "number", "boolean"].includes(typeof value) ? String(value) : "";
}
