// What an operation's query and body hold, as far as the gate can read them.

import { quoteName } from "#core";
import { canNameArgument } from "../accepted.ts";
import { type Field, type Schema, SchemaReader, typesIn } from "../init/schema.ts";
import {
  type ApiDocument,
  listOf,
  objectOf,
  refuseBroken,
  textOf,
  Unservable,
} from "./document.ts";
import { acceptsInBody, acceptsInQuery, acceptsType, isGatesOwn } from "./gate-accepts.ts";
import type { Operation } from "./operations.ts";
import { isRoutable } from "./segments.ts";
import { withValueRule } from "./values.ts";

export interface Request {
  readonly path: readonly Field[];
  readonly query: readonly Field[];
  readonly body: readonly Field[];
  readonly isUpload: boolean;
  /** The names that the query may repeat. */
  readonly lists: readonly string[];
  /** Set if the body is a JSON array, to the argument that holds it. */
  readonly array?: string;
  /** Optional parts that the gate refuses, each with why. */
  readonly refused: readonly (readonly [part: string, why: string])[];
}

const PLACES = /^(?:path|query|querystring|header|cookie|body|formdata)$/;

const ANY: Field = { name: "*", description: "", isOptional: true, form: {} };

const WHOLE_BODY: Field = { ...ANY, name: "request_body", description: "The whole body, a list." };

export function onlyReads({ method }: Operation): boolean {
  return method === "GET" || method === "HEAD";
}

/** @throws {Unservable} */
export function requestOf(document: ApiDocument, operation: Operation): Request {
  refuseUnroutable(operation);
  return new RequestReader(document, operation).read();
}

function refuseUnroutable({ method, fullPath, segments }: Operation): void {
  if (!/^(?!(?:TRACE|TRACK|CONNECT)$)[A-Z]+$/.test(method))
    throw new Unservable("the gate cannot send its method");
  if (/[?#]/.test(fullPath)) throw new Unservable("its path has a ? or a #, which no route can");
  if (!segments.every(isRoutable))
    throw new Unservable("a segment of its path has a sign that no route can spell there");
  if (isGatesOwn(method, fullPath)) throw new Unservable("its path is the gate's own");
}

class RequestReader {
  readonly #document: ApiDocument;
  readonly #operation: Operation;
  readonly #refused: [string, string][] = [];
  readonly #lists: string[] = [];

  constructor(document: ApiDocument, operation: Operation) {
    this.#document = document;
    this.#operation = operation;
  }

  read(): Request {
    const all = [...this.#keys(), ...this.#operation.parameters].map((each) =>
      this.#document.follow(each),
    );
    // An operation's own parameter takes the place of its path's.
    const parameters = [
      ...new Map(all.map((each) => [`${textOf(each.in)} ${textOf(each.name)}`, each])).values(),
    ];
    const placeOf = (parameter: Schema): string => textOf(parameter.in).trim().toLowerCase();
    const within = (place: string): Schema[] => parameters.filter((it) => placeOf(it) === place);
    for (const { name, required } of parameters.filter((each) => !PLACES.test(placeOf(each))))
      this.#refuse(textOf(name), required === true, "the document does not say where it goes");
    const query = [
      ...within("query").flatMap((each) => this.#queryFields(each)),
      ...within("querystring").flatMap((each) => this.#wholeQuery(each)),
    ];
    return {
      path: within("path").map((each) => this.#pathField(each)),
      query: this.#accepted(query, "query"),
      ...this.#body(this.#requestBody(within("body"), within("formdata"))),
      lists: this.#lists,
      refused: this.#refused,
    };
  }

  /** An API key may travel in the query, where it is an argument like any other. */
  #keys(): Schema[] {
    const { security, components, securityDefinitions } = this.#document.root;
    const schemes = objectOf(objectOf(components).securitySchemes ?? securityDefinitions);
    return listOf(this.#operation.own.security ?? security)
      .flatMap((requirement) => Object.keys(objectOf(requirement)))
      .map((name) => this.#document.follow(schemes[name]))
      .filter(({ type }) => type === "apiKey");
  }

  #pathField(parameter: Schema): Field {
    const [name, description] = [textOf(parameter.name), textOf(parameter.description)];
    // In these styles the segment has more than the value, as in `;id=5`.
    const schemas = /^(?:label|matrix)$/.test(textOf(parameter.style)) ? [] : [schemaOf(parameter)];
    const field = { name, description, isOptional: false, form: {}, schemas };
    return withValueRule(field, this.#document, "path");
  }

  #queryFields(parameter: Schema): Field[] {
    const { description, required, style = "form", explode = style === "form" } = parameter;
    const name = textOf(parameter.name);
    const schema = schemaOf(parameter);
    const variants = this.#reader().variantsOf(schema);
    const types = typesIn(variants);
    if (style === "deepObject" && types.every((each) => !isScalar(each)))
      return this.#refuse(name, required === true, "the gate refuses brackets in a query's names");
    const isSpread = explode === true && style === "form" && !parameter.content;
    const members =
      isSpread && (types.includes("object") || variants.some((each) => each.properties))
        ? this.#membersOf(schema, 1).map((each) => ({ ...each, isOptional: true }))
        : [];
    if (members.length > 0 && !types.some(isScalar)) return members;

    const repeats = parameter.schema ? explode === true : parameter.collectionFormat === "multi";
    if (!canNameArgument(name) || name === "")
      return this.#refuse(name, required === true, "a policy cannot name it");
    if (repeats && types.includes("array") && acceptsInQuery(name)) this.#lists.push(name);
    const own = parameter.allowEmptyValue
      ? { anyOf: [schema, { const: "" }] }
      : { allOf: [schema] };
    const properties = { [name]: { description, ...own } };
    const whole = { properties, required: required === true ? [name] : [] };
    return [...members, ...this.#reader(1).argumentsIn([whole])];
  }

  #wholeQuery({ content }: Schema): Field[] {
    const form = objectOf(content)["application/x-www-form-urlencoded"];
    if (form) return this.#membersOf(this.#document.follow(form).schema, 1);
    throw new Unservable("its query is not made of names and values");
  }

  /** Swagger 2.0's is put in the form of OpenAPI 3. */
  #requestBody([body]: readonly Schema[], form: readonly Schema[]): Schema {
    const { requestBody, consumes = this.#document.root.consumes } = this.#operation.own;
    if (form.length > 0) {
      const properties = Object.fromEntries(form.map((each) => [textOf(each.name), each]));
      const required = form.some((each) => each.required === true);
      return { required, content: { "multipart/form-data": { schema: { properties } } } };
    }
    if (!body) return this.#document.follow(requestBody);
    const types = listOf(consumes).length > 0 ? listOf(consumes) : ["*/*"];
    const content = Object.fromEntries(
      types.map((type) => [textOf(type), { schema: body.schema }]),
    );
    return { required: body.required, content };
  }

  #body({ content, required }: Schema): Pick<Request, "body" | "isUpload" | "array"> {
    const none = { body: [], isUpload: false };
    const offered = Object.entries(objectOf(content));
    if (offered.length === 0) return none;
    if (onlyReads(this.#operation)) {
      if (required === true) throw new Unservable("the gate refuses a body with its method");
      return none;
    }
    const media = offered.map(([type, written]) => {
      const { schema } = this.#document.follow(written);
      return { type, schema, variants: this.#wholeVariantsOf(schema) };
    });
    const json = media.filter(({ type, variants }) =>
      /^(?:\*|application)\/\*(?:;|$)/.test(type)
        ? !variants.some(isFile)
        : acceptsType(type.replace("*+", "any+")),
    );
    const objects = json.filter(({ variants }) => mayBeObject(variants));
    if (objects.length > 0) {
      const schemas = new Set(objects.map(({ schema }) => schema));
      // A PATCH often has the schema of the whole thing, and sends a part of it.
      const isWhole = required === true && schemas.size === 1 && this.#operation.method !== "PATCH";
      const fields = [...schemas]
        .flatMap((schema) => this.#membersOf(schema, 0))
        .filter(({ isReadOnly }) => !isReadOnly)
        .map((field) => (isWhole ? field : { ...field, isOptional: true }));
      return { ...none, body: this.#accepted(fields, "body") };
    }
    if (json.some(({ variants }) => mayBeArray(variants)))
      return { ...none, body: [WHOLE_BODY], array: WHOLE_BODY.name };
    if (json.length === 0 && media.every(({ type, variants }) => this.#isUpload(type, variants)))
      return { ...none, isUpload: true };
    const why =
      json.length > 0
        ? "its JSON body is neither an object nor an array"
        : "its body has fields that the gate cannot read, as a form or XML does";
    // Many documents omit `required`, so a call is taken to need any body that could hold something.
    if (required === true || media.some(({ schema }) => this.#membersOf(schema, 0).length > 0))
      throw new Unservable(why);
    return none;
  }

  /** The gate passes such a body on unread, which is safe only if no argument is in it. */
  #isUpload(type: string, variants: readonly Schema[]): boolean {
    if (/urlencoded/i.test(type) || !acceptsType(type, { opaque: true })) return false;
    const parts = variants.flatMap(({ properties }) => Object.values(objectOf(properties)));
    if (parts.length === 0)
      return variants.some(isFile) || !(/^multipart|[/+]xml/i.test(type) || isData(variants));
    const holdsFiles = (part: unknown): boolean =>
      this.#reader()
        .variantsOf(part)
        .some((each) => isFile(each) || this.#reader().variantsOf(each.items).some(isFile));
    return parts.every(holdsFiles);
  }

  /** With `*` if the schema leaves the names open. */
  #membersOf(schema: unknown, deepest: number): Field[] {
    const variants = this.#wholeVariantsOf(schema);
    const reader = this.#reader(deepest);
    const fields = reader.argumentsIn([schema]).filter(({ name }) => name !== "*");
    for (const name of reader.leftOut) this.#refuse(name, false, "a policy cannot name it");
    const isClosed = variants.some((each) => each.additionalProperties === false);
    const isBare = !isClosed && fields.length === 0;
    // A discriminator with no list beside it stands for schemas that add members of their own.
    const { discriminator, oneOf, anyOf } = this.#document.follow(schema);
    const isBase = discriminator && !oneOf && !anyOf;
    const isOpen = variants.some(
      (each) => each.additionalProperties || each.unevaluatedProperties || each.patternProperties,
    );
    return isBare || isBase || isOpen ? [...fields, ANY] : fields;
  }

  /** @throws {Unservable} if a part of the schema is missing. */
  #wholeVariantsOf(schema: unknown): Schema[] {
    const variants = this.#reader().variantsOf(schema);
    variants.forEach(refuseBroken);
    return variants;
  }

  #accepted(fields: readonly Field[], place: "query" | "body"): Field[] {
    const accepts = place === "query" ? acceptsInQuery : acceptsInBody;
    return fields.flatMap((field) => {
      const { name, isOptional } = field;
      if (accepts(name)) return withValueRule(field, this.#document, place);
      const what = /[[\]]/.test(name) ? "brackets in a query's names" : "that name";
      return this.#refuse(name, !isOptional, `the gate refuses ${what}`);
    });
  }

  #refuse(name: string, isRequired: boolean, why: string): [] {
    if (isRequired) throw new Unservable(`it needs ${quoteName(name)}, and ${why}`);
    this.#refused.push([name, why]);
    return [];
  }

  /** No rule is drafted for what is inside an argument, so little of that is read. */
  #reader(deepest = 0): SchemaReader {
    const tool = { name: this.#operation.toolName, description: "" };
    return new SchemaReader(tool, { targetOf: this.#document.targetOf, deepest });
  }
}

/** Swagger 2.0 has the schema's keywords in the parameter itself. */
function schemaOf(parameter: Schema): unknown {
  const { type, format, items, enum: values, minimum, maximum } = parameter;
  return parameter.schema ?? { type, format, items, enum: values, minimum, maximum };
}

function isScalar(type: unknown): boolean {
  return type !== "object" && type !== "array" && type !== "null";
}

function isFile({ type, format, contentMediaType }: Schema): boolean {
  return type === "file" || format === "binary" || contentMediaType !== undefined;
}

function isData(variants: readonly Schema[]): boolean {
  return typesIn(variants).some((type) => type === "object" || type === "array");
}

function mayBeObject(variants: readonly Schema[]): boolean {
  const types = typesIn(variants);
  if (types.includes("object") || variants.some((each) => each.properties)) return true;
  return types.length === 0 && !variants.some((each) => each.items);
}

function mayBeArray(variants: readonly Schema[]): boolean {
  return typesIn(variants).includes("array") || variants.some((each) => each.items);
}
