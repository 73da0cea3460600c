// An argument map. Each member of an object needs a rule, and each listed one must be there, since
// the tool would otherwise use a default that nobody checked.

import { expected, type Shape, text } from "../json/shape.ts";
import { isPlainObject, type Place } from "../json/value.ts";
import type { PreparedRule } from "./check.ts";
import { absent, miss, missAt, quoted, type RuleMiss } from "./miss.ts";
import { looseName } from "./text/fold.ts";
import { STEPS_FOR_A_MISS, STEPS_FOR_A_NAME, type Work } from "./work.ts";

export class PreparedMap {
  readonly #keyword: "arguments" | "members";
  readonly #listed = new Map<string, PreparedRule>();
  readonly #required: string[] = [];
  readonly #others: PreparedRule | undefined;
  /** The listed names by their loose form, once a member has fallen to `"*"`. */
  #spellings: Map<string, string> | undefined;

  constructor(
    written: unknown,
    place: Place,
    keyword: "arguments" | "members",
    readRule: Shape<PreparedRule>,
  ) {
    this.#keyword = keyword;
    const rules = isPlainObject(written) ? written : expected("object", written, place);
    for (const name of Object.keys(rules)) {
      const rule = readRule(rules[text(name, place)], { parent: place, name });
      if (name === "*") this.#others = rule;
      else this.#listed.set(name, rule);
      if (name !== "*" && !rule.mayBeAbsent) this.#required.push(name);
    }
  }

  /** The first miss of each member that has one, up to `most` of them. It is unset if all hold. */
  misses(value: unknown, work: Work, most: number): RuleMiss[] | undefined {
    if (!isPlainObject(value)) return [miss(this.#keyword, () => "an object")];
    let found: RuleMiss[] | undefined;
    let lacking = this.#required.length;
    for (const name in value) {
      work.spend(STEPS_FOR_A_NAME);
      // The other names have been listed already, and are still to be paid for.
      if (found?.length === most) continue;
      const member = value[name];
      // `JSON.stringify` leaves it out, so it never reaches the tool.
      if (member === undefined) continue;
      const rule = this.#listed.get(name);
      if (rule?.mayBeAbsent === false) lacking--;
      const inner = rule ? rule.check(member, work) : this.#checkUnlisted(name, member, work);
      if (inner === undefined) continue;
      work.spend(STEPS_FOR_A_MISS);
      found ??= [];
      found.push(missAt(name, inner));
    }
    if (lacking === 0 || found?.length === most) return found;
    return [...(found ?? []), ...this.#missing(value, work)].slice(0, most);
  }

  #checkUnlisted(name: string, member: unknown, work: Work): RuleMiss | undefined {
    if (this.#others === undefined) return miss(this.#keyword, () => this.#whatIsListed());
    // The tool may read `repoPath` as the listed `repo_path`.
    const listed = this.#spellingOf(name, work);
    return listed === undefined
      ? this.#others.check(member, work)
      : miss(this.#keyword, () => `spelt ${JSON.stringify(listed)}`);
  }

  #spellingOf(name: string, work: Work): string | undefined {
    this.#spellings ??= new Map([...this.#listed.keys()].map((each) => [looseName(each), each]));
    return this.#spellings.get(looseName(name, work));
  }

  #whatIsListed(): string {
    const names = [...this.#listed.keys()];
    return names.length === 0
      ? "left out, since none is allowed"
      : `left out, since only ${quoted(names, "and")} may be given`;
  }

  #missing(value: Readonly<Record<string, unknown>>, work: Work): RuleMiss[] {
    work.spend(STEPS_FOR_A_MISS * (1 + this.#required.length));
    const isGiven = (name: string): boolean =>
      Object.prototype.propertyIsEnumerable.call(value, name) && value[name] !== undefined;
    return this.#required
      .filter((name) => !isGiven(name))
      .map((name) => {
        const inner = this.#listed.get(name)?.check(undefined, work);
        return missAt(name, absent(inner ?? miss(this.#keyword, () => "any value")));
      });
  }
}
