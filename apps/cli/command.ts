import { type ParseArgsConfig, parseArgs } from "node:util";

/** No verdict exits with 0 by itself, so `capgate check && run` never runs anything. */
export const EXIT = { ok: 0, no: 1, misuse: 2, pending: 3 } as const;

/** The command line or a file is wrong. */
export class Misuse extends Error {
  override name = "Misuse";
}

export interface Flag {
  /** What the flag takes, as the help shows it. A flag without one is a switch. */
  readonly takes?: string;
  readonly repeats?: true;
  readonly help: string;
}

type Flags = Readonly<Record<string, Flag>>;

export type Values<F extends Flags> = {
  readonly [Name in keyof F]?: F[Name] extends { repeats: true }
    ? string[]
    : F[Name] extends { takes: string }
      ? string
      : boolean;
};

export interface Command {
  readonly name: string;
  readonly summary: string;
  run(args: string[]): Promise<number>;
}

export const JSON_FLAG = { json: { help: "Print JSON, for programs" } } as const;

export function defineCommand<const F extends Flags>(definition: {
  readonly name: string;
  readonly summary: string;
  /** The one argument that is not a flag, if there is one. */
  readonly operand?: string;
  readonly flags: F;
  readonly example: string;
  readonly notes?: string;
  run(flags: Values<F>, operand: string): Promise<number>;
}): Command {
  const { name, summary, operand, flags, example, notes } = definition;
  const options: ParseArgsConfig["options"] = { help: { type: "boolean", short: "h" } };
  for (const [flag, { takes, repeats = false }] of Object.entries(flags)) {
    options[flag] = { type: takes === undefined ? "boolean" : "string", multiple: repeats };
  }

  function help(): string {
    const rows = Object.entries(flags).map(([flag, each]): [string, string] => [
      `--${flag} ${each.takes ?? ""}`,
      each.repeats ? `${each.help}; may repeat` : each.help,
    ]);
    const usage = `Usage: capgate ${name}${operand ? ` <${operand}>` : ""} [options]`;
    return [summary, usage, columns(rows), notes, `Example:\n  ${example}`]
      .filter(Boolean)
      .join("\n\n");
  }

  return {
    name,
    summary,
    async run(args) {
      const { values, positionals, tokens } = parseArgs({
        args,
        options,
        allowPositionals: true,
        tokens: true,
      });
      if (values.help) {
        console.log(help());
        return EXIT.ok;
      }
      // The last would win, and the user would believe that both had counted.
      const given = tokens.flatMap((token) =>
        token.kind === "option" && !flags[token.name]?.repeats ? [token.name] : [],
      );
      const repeated = given.find((flag, index) => given.indexOf(flag) < index);
      if (repeated !== undefined) throw new Misuse(`--${repeated} is given twice`);
      if (positionals.length !== (operand ? 1 : 0)) {
        throw new Misuse(
          `expected ${operand ? `one <${operand}>` : "only options"}; see capgate ${name} --help`,
        );
      }
      return await definition.run(values as Values<F>, positionals[0] as string);
    },
  };
}

export function required<T>(value: T | undefined, flag: string): T {
  if (value === undefined) throw new Misuse(`--${flag} is required`);
  return value;
}

export function columns(rows: readonly (readonly [string, string])[]): string {
  const width = rows.reduce((widest, [left]) => Math.max(widest, left.length), 0);
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`.trimEnd()).join("\n");
}
