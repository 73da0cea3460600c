import { InputError } from "#core";

/** A mistake in a policy file. Lines and columns count from 1. */
export class PolicyError extends InputError {
  override name = "PolicyError";
  readonly line: number;
  readonly column: number;
  /** The message, without the position. */
  readonly fault: string;

  /** @param before All the text before the mistake, with LF for each line break. */
  constructor(before: string, fault: string) {
    const lines = before.split("\n");
    const column = [...(lines.at(-1) as string)].length + 1;
    super(`line ${lines.length}, column ${column}: ${fault}`);
    this.line = lines.length;
    this.column = column;
    this.fault = fault;
  }
}

/** Throws for a fault at this offset in the text. */
export type Refuse = (offset: number, fault: string) => never;
