// Writes a draft as YAML, with its comments and anchors.

import { shorten } from "#core";
import { printable, yamlLine } from "../../../host/issuing/index.ts";

/** On an object: a remark at the end of its first line. */
export const NOTE = Symbol("note");
/** On an entry or a test: the comments above it. */
export const HEADING = Symbol("heading");
/** On `{}`: keywords that are written inside it as a comment, and hold once the `#` is removed. */
export const TO_FILL_IN = Symbol("to fill in");

export interface Comments {
  readonly [NOTE]?: string | undefined;
  readonly [HEADING]?: readonly string[];
  readonly [TO_FILL_IN]?: object;
}

/** A list that is written once, under `definitions`, if anything in the draft is that very list. */
export interface Anchor {
  readonly name: string;
  readonly list: readonly string[];
  readonly comments: readonly string[];
}

export interface Draft {
  readonly comments: readonly string[];
  readonly anchors: readonly Anchor[];
  readonly servers: ReadonlyMap<string, readonly object[]>;
  /** Lines that the user may uncomment, and what they are for. */
  readonly afterServers?: readonly string[];
  readonly routes?: readonly Comments[];
  readonly tests?: readonly object[];
}

const LINE_LENGTH = 100;
const COMMENT_LENGTH = 160;

export function yamlText(draft: Draft): string {
  const { comments, anchors, servers, afterServers, routes, tests } = draft;
  const writer = new Writer(anchors);
  const serverLines = [...servers].flatMap(([name, entries]) => [
    `${yamlLine(name)}:`,
    ...indent(entries.flatMap((entry) => [...writer.item(entry), ""]).slice(0, -1)),
  ]);
  const routeLines = (routes ?? []).flatMap((route) => [
    ...(route[HEADING] ?? []).map(comment),
    `- ${yamlLine(route)}`,
  ]);
  const testLines = (tests ?? []).flatMap((test) => writer.item(test));
  const definitions = anchors
    .filter((anchor) => writer.used.has(anchor))
    .flatMap(({ name, list, comments: about }) => [
      ...about.map(comment),
      ...after(`${name}: &${name}`, new Writer([]).lines(list)),
    ]);
  const sections = [
    comments.map(comment),
    section("definitions", definitions),
    section("servers", serverLines),
    (afterServers ?? []).map(comment),
    section("routes", routeLines),
    section("tests", testLines),
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join("\n")}\n`)
    .join("\n");
}

/** In the lines of a value, the first is what follows its key, and is empty before a block. */
class Writer {
  readonly used = new Set<Anchor>();
  readonly #anchors: readonly Anchor[];

  constructor(anchors: readonly Anchor[]) {
    this.#anchors = anchors;
  }

  item(value: Comments): string[] {
    return [...(value[HEADING] ?? []).map(comment), ...asItem(["", ...indent(this.#block(value))])];
  }

  lines(value: unknown): string[] {
    if (!isCollection(value)) return [this.#flow(value)];
    const { [NOTE]: note, [TO_FILL_IN]: toFillIn } = value as Comments;
    const noted = (text: string): string => (note ? `${text} ${comment(note)}`.trim() : text);
    if (toFillIn) return [noted("{"), `  # ${this.#flow(toFillIn).slice(2, -2)}`, "}"];
    const flow = this.#flow(value);
    if (flow.length <= LINE_LENGTH - 20 && !holdsComments(value)) return [noted(flow)];
    return [noted(""), ...indent(this.#block(value))];
  }

  #block(value: object): string[] {
    return Array.isArray(value)
      ? value.flatMap((item) => asItem(this.lines(item)))
      : Object.entries(value).flatMap(([key, item]) =>
          after(`${yamlLine(key)}:`, this.lines(item)),
        );
  }

  #flow(value: unknown): string {
    return yamlLine(value, (each) => {
      const anchor = this.#anchors.find(({ list }) => list === each);
      if (anchor) this.used.add(anchor);
      return anchor && `*${anchor.name}`;
    });
  }
}

function isCollection(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

function holdsComments(value: object): boolean {
  return Object.values(value).some(
    (each) =>
      isCollection(each) &&
      ((each as Comments)[NOTE] || (each as Comments)[TO_FILL_IN] || holdsComments(each)),
  );
}

function after(lead: string, [first, ...rest]: readonly string[]): string[] {
  return [first ? `${lead} ${first}` : lead, ...rest];
}

/** A block starts on the line of its dash. */
function asItem(lines: readonly string[]): string[] {
  const [first, second = "", ...rest] = lines;
  return after("-", first ? lines : [second.trimStart(), ...rest]);
}

function section(name: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : [`${name}:`, ...indent(lines)];
}

function indent(lines: readonly string[]): string[] {
  return lines.map((line) => line && `  ${line}`);
}

function comment(text: string): string {
  return `# ${printable(shorten(text.replace(/\s+/g, " ").trim(), COMMENT_LENGTH).toWellFormed())}`.trimEnd();
}
