// Reads a tool's JSON Schema for its arguments, and for what each of them holds.

import { isPlainObject, type Keywords } from "#core";
import { canNameArgument } from "../accepted.ts";
import type { Kind } from "../kinds.ts";
import { judge, type ToolText } from "./judge.ts";

/** The ways in which a value may be given. With none of them, it is a number, a choice or free text. */
export interface Form {
  readonly kind?: Kind | undefined;
  readonly items?: Form | undefined;
  readonly fields?: readonly Field[] | undefined;
  /** It is an object whose keys are paths. */
  readonly hasPathKeys?: boolean;
  /** It may name files or hold code, and no rule can say where or which. */
  readonly isUnchecked?: boolean;
}

export interface Field {
  /** `*` stands for those that the schema does not name. */
  readonly name: string;
  readonly description: string;
  readonly isOptional: boolean;
  readonly form: Form;
  /** Its schema says that only a response has it. */
  readonly isReadOnly?: boolean;
  /** As they are written, one for each branch of the schema that names it. */
  readonly schemas?: readonly unknown[];
  /** A rule that does not follow from its form, and a value that meets it. */
  readonly fixed?: { readonly rule: Keywords; readonly sample: unknown } | undefined;
}

export type Schema = Readonly<Record<string, unknown>>;

/** For schemas that are part of a larger document. */
interface Setting {
  /** What a schema's `$ref` stands for. */
  targetOf(schema: Schema): unknown;
  /** How many levels inside an argument are read. */
  readonly deepest: number;
}

/** Each level can take two of the 16 that rules may nest. */
const DEEPEST = 6;
/** References can stand for far more than they take to write, or for themselves. */
const MOST_SCHEMAS = 2000;

export class SchemaReader {
  /** The arguments that a policy cannot name. */
  readonly leftOut = new Set<string>();
  readonly #tool: ToolText;
  readonly #setting: Setting;
  #root: unknown;
  #room = MOST_SCHEMAS;

  constructor(tool: ToolText, setting?: Setting) {
    this.#tool = tool;
    this.#setting = setting ?? {
      targetOf: ({ $ref }) =>
        typeof $ref === "string" && $ref.startsWith("#") ? pointedTo(this.#root, $ref) : undefined,
      deepest: DEEPEST,
    };
  }

  /** @param schemas More than one if the server lists the tool more than once. */
  argumentsIn(schemas: readonly unknown[]): Field[] {
    this.#root = schemas[0];
    const variants = schemas.flatMap((each) => this.variantsOf(each));
    return this.#fieldsOf(variants, [variants]);
  }

  /** The schema, and all that it refers to or is combined from. */
  variantsOf(schema: unknown): Schema[] {
    const found = new Set([schema].filter(isPlainObject));
    for (const one of found) {
      this.#room--;
      const { anyOf, oneOf, allOf, then, else: otherwise } = one;
      for (const each of [this.#setting.targetOf(one), anyOf, oneOf, allOf, then, otherwise].flat())
        if (isPlainObject(each) && this.#room > 0) found.add(each);
    }
    return [...found];
  }

  #fieldsOf(variants: readonly Schema[], above: readonly Schema[][]): Field[] {
    const required = new Set(variants.flatMap((each) => each.required));
    // With alternatives, what one requires another may do without.
    const objects = variants.filter(({ properties }) => isPlainObject(properties));
    const lists = objects.map((each) => new Set([each.required].flat()));
    const isRequired = (name: string): boolean =>
      required.has(name) && lists.every((each) => each.has(name));

    const schemas = new Map<string, unknown[]>();
    for (const { properties } of objects)
      for (const [name, schema] of Object.entries(properties as Schema))
        if (canNameArgument(name)) schemas.set(name, [...(schemas.get(name) ?? []), schema]);
        else this.leftOut.add(name);
    // The client library drops a property that is named `__proto__`, and a schema may omit one.
    for (const name of required)
      if (typeof name === "string" && canNameArgument(name) && !schemas.has(name))
        schemas.set(name, [{}]);

    const fields = [...schemas].map(([name, written]): Field => {
      const ways = written.map((each) => this.variantsOf(each));
      const own = ways.flat();
      const description = textIn(own, "description");
      const isOptional = !isRequired(name) || typesIn(own).includes("null");
      const isReadOnly = ways.every((way) => way.some(({ readOnly }) => readOnly === true));
      const form = this.#formOf(name, description, own, above);
      return { name, description, isOptional, isReadOnly, form, schemas: written };
    });
    const takesAny = schemas.size === 0 && variants.some((each) => each.additionalProperties);
    const any = { name: "*", description: "", isOptional: true, form: { isUnchecked: true } };
    return takesAny ? [any] : fields;
  }

  /** @param name An array's items go by the array's name and description. */
  #formOf(name: string, about: string, variants: Schema[], above: readonly Schema[][]): Form {
    const [itemSchemas, hasFields] = [
      variants.flatMap(({ items, prefixItems }) => [items ?? [], prefixItems ?? []].flat()),
      variants.some(({ properties }) => Object.keys(properties ?? {}).length > 0),
    ];
    const isCycle = above.some((outer) => variants.some((each) => outer.includes(each)));
    const { deepest } = this.#setting;
    const isTooDeep = isCycle || above.length > deepest;
    if (this.#room <= 0 || (isTooDeep && (hasFields || itemSchemas.length > 0)))
      return { isUnchecked: true };

    const types = typesIn(variants);
    const isChoice = variants.every((each) => !each.type || each.enum || "const" in each);
    const isText = types.includes("string") ? !isChoice : types.length === 0 && !hasFields;
    const kind = judge({ name, about, format: textIn(variants, "format") }, this.#tool);
    const inner = [...above, variants];
    const items = itemSchemas.flatMap((each) => this.variantsOf(each));
    const isArray = (types.includes("array") || items.length > 0) && above.length <= deepest;
    return {
      ...(isText && (kind === "unchecked" ? { isUnchecked: true } : { kind })),
      items: isArray
        ? this.#formOf(name, about || textIn(items, "description"), items, inner)
        : undefined,
      ...(hasFields
        ? { fields: this.#fieldsOf(variants, inner) }
        : types.includes("object") && this.#mapOf(kind, variants, inner)),
    };
  }

  /** An object whose keys the caller chooses. */
  #mapOf(kind: unknown, variants: readonly Schema[], above: readonly Schema[][]): Form {
    if (kind === "under") return { hasPathKeys: true };
    const values = variants.flatMap((each) => this.variantsOf(each.additionalProperties));
    if (values.length === 0 || above.length > this.#setting.deepest) return {};
    const form = this.#formOf("", textIn(values, "description"), values, above);
    return { fields: [{ name: "*", description: "", isOptional: false, form }] };
  }
}

/** Follows a JSON Pointer. */
export function pointedTo(root: unknown, pointer: string): unknown {
  const names = pointer.split("/").slice(1);
  return names.reduce<unknown>(
    (at, name) => (at as Schema | undefined)?.[name.replaceAll("~1", "/").replaceAll("~0", "~")],
    root,
  );
}

export function typesIn(variants: readonly Schema[]): unknown[] {
  return variants.flatMap(({ type }) => type ?? []);
}

function textIn(variants: readonly Schema[], keyword: string): string {
  const text = variants.map((each) => each[keyword]).find((each) => typeof each === "string");
  return text?.slice(0, 1000) ?? "";
}
