// The tool and the routes for one operation, or for several that no route can tell apart.

import { groupBy } from "../../../../host/issuing/index.ts";
import { isAcceptedRule } from "../accepted.ts";
import { firstSentenceOf } from "../init/entries.ts";
import type { Field, Form } from "../init/schema.ts";
import { type Tool, whyAsk } from "../init/tools.ts";
import { holdsCode, wordsOf } from "../kinds.ts";
import { textOf } from "./document.ts";
import { labelOf, type Operation } from "./operations.ts";
import type { Guard } from "./overlaps.ts";
import { onlyReads, type Request } from "./request.ts";
import { isRoutable, isWord, patternOf, type Segment, takesAnything } from "./segments.ts";
import { sharedRule } from "./values.ts";

export interface Served {
  readonly operation: Operation;
  readonly request: Request;
}

export type Group = readonly [Served, ...Served[]];

export interface Endpoint {
  readonly tool: Tool;
  /** By position, the names that the routes give to the path's parameters. */
  readonly names: ReadonlyMap<number, string>;
}

/** @param guards Those on the group's operations that no route can be. */
export function endpointOf(group: Group, guards: readonly Guard[]): Endpoint {
  const [{ operation }] = group;
  const isRead = onlyReads(operation);
  const query = group.flatMap(({ request }) => request.query);
  const body = group.flatMap(({ request }) => request.body);
  const names = parameterNames(operation.segments, query, body);
  const inPath = new Set(names.values());
  const others = groupBy(
    [...query, ...body].filter(({ name }) => !inPath.has(name)),
    ({ name }) => name,
  );
  const fields = [
    ...[...names].map(([at, name]) => parameterField(name, at, group, guards)),
    ...[...others.values()].map((all) => ({
      ...all[0],
      description: firstSentenceOf(all[0].description),
      form: formOverHttp(all[0], isRead),
      // What one operation requires or bounds, another of the group may not.
      fixed: group.length === 1 ? sharedRule(all) : undefined,
    })),
  ];
  const summary = textOf(operation.own.summary) || textOf(operation.own.description);
  const labels = group.map((each) => labelOf(each.operation)).join(" and ");
  const toolNames = group.map((each) => each.operation.toolName);
  const words = operation.segments.filter(isWord).map(({ written }) => written);
  // What lies under `/secrets` is secret, but all sorts of things lie under `/environments`.
  const above = words.filter((word) => !/^env/i.test(word));
  const subject = [...toolNames, ...above, words.at(-1)].join(" ");
  return {
    names,
    tool: {
      name: operation.toolName,
      description: summary ? `${labels}, ${summary.slice(0, 1000)}` : labels,
      fields,
      whyAsk: isRead ? whyAsk(subject, fields, true) : "only GET and HEAD are granted.",
    },
  };
}

/**
 * A path in an HTTP API is seldom a local file's, and a host or an address in a read is a filter.
 * What is left gets a rule to fill in, and makes a read ask.
 */
function formOverHttp({ name, form }: Field, isRead: boolean): Form {
  const kept = ({ kind }: Form): Form | undefined =>
    kind === "url" || kind === "command" || (kind && kind !== "under" && !isRead)
      ? { kind }
      : undefined;
  // A `code` here is a country's, a coupon's or a login's.
  if (form.isUnchecked && holdsCode(name) && wordsOf(name) !== "code") return { isUnchecked: true };
  // In a query, a list is text too.
  return kept(form) ?? kept(form.items ?? {}) ?? {};
}

/**
 * The gate refuses a name that has one value in the path and another in the body. That is right for
 * the id of the thing that is sent, but `PATCH /labels/{name}` sends a new name, and
 * `POST /lists/{id}/items` the id of something else. Such a parameter gets a name of its own.
 */
function parameterNames(
  segments: readonly Segment[],
  query: readonly Field[],
  body: readonly Field[],
): Map<number, string> {
  const lower = ({ name }: Field): string => name.toLowerCase().replace(/[. ]/g, "_");
  const taken = new Set(["_method", ...query.map(lower)]);
  const inBody = groupBy(body, lower);
  const names = new Map<number, string>();
  for (const [at, segment] of segments.entries()) {
    if (isWord(segment)) continue;
    const words = segment.names.join("_").slice(0, 64).match(/\w+/g) ?? ["parameter"];
    let name = words.join("_");
    const idName = at === segments.length - 1 ? /(?:^| )(?:uu|gu)?id$/ : / (?:uu|gu)?id$/;
    const isId = takesAnything(segment) && idName.test(wordsOf(name));
    const isFree = (): boolean =>
      !taken.has(name.toLowerCase()) &&
      (inBody.get(name.toLowerCase()) ?? []).every((field) => isId && field.name === name);
    const stem = `${name}_in_path`;
    for (let count = 1; !isFree(); count++) name = count === 1 ? stem : `${stem}_${at}_${count}`;
    taken.add(name.toLowerCase());
    names.set(at, name);
  }
  return names;
}

function parameterField(name: string, at: number, group: Group, guards: readonly Guard[]): Field {
  const segments = group.map(({ operation }) => operation.segments[at] as Segment);
  const [segment] = segments as [Segment];
  const declared = ({ request }: Served, own: string | undefined): Field | undefined =>
    request.path.find((each) => each.name === own);
  const about = segment.names.map((each) => declared(group[0], each)?.description ?? "");
  const values = segments.every((each) => takesAnything(each) && each.names.length === 1)
    ? sharedRule(group.map((each, index) => declared(each, segments[index]?.names[0])))
    : undefined;
  const place = segment.written === `{${name}}` ? "" : `The path's ${segment.written}. `;
  const field = {
    name,
    description: place + firstSentenceOf(about.join(" ")),
    isOptional: false,
    form: {},
  };

  const like = segments.some(takesAnything) ? [] : segments;
  const notLike = guards.flatMap(({ narrower }) => {
    const [position, other] = [...narrower].find(([, it]) => !isWord(it) || !isRoutable(it)) ?? [];
    return position === at && other ? other : [];
  });
  if (like.length + notLike.length === 0) return { ...field, fixed: values };
  const patterns = {
    ...(like.length > 0 && { like: [...new Set(like.map(patternOf))] }),
    ...(notLike.length > 0 && { not_like: [...new Set(notLike.map(patternOf))] }),
  };
  // No rule may list a value that its not_like forbids.
  const kept = values && isAcceptedRule({ ...values.rule, ...patterns }) ? values : undefined;
  const rule = { ...kept?.rule, ...patterns };
  const why = notLike.length > 0 ? "not_like keeps out operations that are left out. " : "";
  const sample = like[0]?.pieces.join("1") ?? String(kept?.sample ?? 1);
  return { ...field, description: why + field.description, fixed: { rule, sample } };
}

/** @param words By position, what stands in place of a parameter. */
export function routePaths(
  { path, fullPath, segments }: Operation,
  { names }: Endpoint,
  words: ReadonlyMap<number, Segment> = new Map(),
): string[] {
  const parts = segments.map((segment, at) =>
    names.has(at) && !words.has(at) ? `:${names.get(at)}` : (words.get(at) ?? segment).written,
  );
  const bare = `/${parts.join("/")}`;
  if (parts.length === 0 || !fullPath.endsWith("/")) return [bare];
  // The root of an API at `/v1` goes by both spellings.
  return path === "/" ? [bare, `${bare}/`] : [`${bare}/`];
}
