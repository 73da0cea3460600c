// The rules for one tool's arguments.

import type { ArgumentMap, Keywords } from "#core";
import { type Kind, wordsOf } from "../kinds.ts";
import { type Comments, NOTE, TO_FILL_IN } from "../yaml-text.ts";
import type { Folders } from "./folders.ts";
import type { Field, Form } from "./schema.ts";

export interface PathTerms {
  readonly folders: () => Folders;
  /**
   * Whether a path may be relative, or left to the server's default. Either leads to a folder that
   * only the server knows, so this is for calls that a person sees.
   */
  readonly isLoose: boolean;
}

/** What the user is to replace. */
export const EXAMPLES = {
  url: { pattern: "https://example.com", value: "https://example.com/" },
  host: { pattern: "example.com", value: "example.com" },
  email: { pattern: "*@example.com", value: "someone@example.com" },
  command: { pattern: "git status", value: "git status" },
} as const;

/** An argument that the paths beside it start from. */
const BASE =
  /^(?:(?:repo|repository|project|workspace) (?:path|root|dir)|cwd|work(?:ing)? ?dir\w*)$/;

/** Beside `owner` and `repo`, `path` is a place in a hosted repository, and not on the disk. */
export function withoutHostedPaths(fields: readonly Field[]): readonly Field[] {
  const has = (name: string): boolean => fields.some((field) => field.name === name);
  const hosted = (field: Field): Field =>
    field.name === "path" && !/\b(?:local|disk|absolute)\b/i.test(field.description)
      ? { ...field, form: {} }
      : { ...field, form: within(field.form) };
  const within = (form: Form): Form => ({
    ...form,
    items: form.items && within(form.items),
    fields: form.fields?.map(hosted),
  });
  return has("owner") && has("repo") ? fields.map(hosted) : fields;
}

/** What the form holds, at any depth. */
export function kindsIn(form: Form): (Kind | "unchecked")[] {
  return [
    ...(form.kind ? [form.kind] : []),
    ...(form.hasPathKeys ? ["under" as const] : []),
    ...(form.isUnchecked ? ["unchecked" as const] : []),
    ...(form.items ? kindsIn(form.items) : []),
    ...(form.fields ?? []).flatMap((field) => kindsIn(field.form)),
  ];
}

export function mapFor(fields: readonly Field[], terms: PathTerms): ArgumentMap {
  const base = fields.find(
    ({ name, form, isOptional }) =>
      form.kind === "under" && !isOptional && BASE.test(wordsOf(name)),
  );
  return Object.fromEntries(
    fields.map((field) => [
      field.name,
      ruleFor(field, base && field !== base ? { ...terms, isLoose: true } : terms),
    ]),
  );
}

function ruleFor(field: Field, terms: PathTerms): Keywords {
  const { name, description, isOptional, form, fixed } = field;
  const kinds = kindsIn(form);
  const hasPaths = kinds.includes("under");
  const optional = isOptional && name !== "*" ? { optional: true as const } : {};
  const mark = hasPaths && !terms.isLoose ? "optional, but a call without it asks." : "optional.";
  const comments: Comments = { [NOTE]: `${isOptional ? mark : ""} ${description}`.trim() };
  if (hasPaths) return { ...keywordsFor(form, terms), ...(terms.isLoose && optional), ...comments };
  const example = kinds.some((kind) => kind in EXAMPLES) && {
    [TO_FILL_IN]: { ...keywordsFor(form, terms, true), ...optional },
  };
  return { ...(fixed && { ...fixed.rule, ...optional }), ...comments, ...example } as Keywords;
}

/** @param isExample Whether this is for a comment, in which the examples stand as rules. */
function keywordsFor(form: Form, terms: PathTerms, isExample = false): Keywords {
  const { kind, items, fields, hasPathKeys } = form;
  const path = (): Keywords => {
    const { inside, insideOrRelative, secrets } = terms.folders();
    return { under: terms.isLoose ? insideOrRelative : inside, except: secrets };
  };
  // Outside a comment, this is text that may stand in place of an object with a path in it.
  const example = (keyword: keyof typeof EXAMPLES): Keywords =>
    isExample ? { [keyword]: [EXAMPLES[keyword].pattern] } : { like: "**" };
  const members = (all: readonly Field[]): ArgumentMap => {
    const entries = Object.entries(mapFor(all, terms)) as [string, Keywords & Comments][];
    const filledIn = (rule: Keywords & Comments) => (isExample && rule[TO_FILL_IN]) || rule;
    return Object.fromEntries(entries.map(([name, rule]) => [name, filledIn(rule)]));
  };
  // This keyword takes an array as well as a string.
  const own = items?.kind === "email" ? "email" : kind;
  const ways: Keywords[] = [
    ...(own ? [own === "under" ? path() : example(own)] : []),
    ...(items && items.kind !== "email" ? [{ each: keywordsFor(items, terms, isExample) }] : []),
    ...(fields ? [{ members: members(fields) }] : []),
    ...(hasPathKeys ? [{ keys: path() }] : []),
  ];
  // A command as an array is its words.
  if (items?.kind === "command") ways.push(example("command"));
  return ways.length > 1 ? { any_of: ways } : (ways[0] ?? {});
}
