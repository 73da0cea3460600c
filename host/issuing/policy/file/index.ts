// Other rules than a token's, read as strictly as a policy file. It brings the YAML library.

import { LineCounter } from "yaml";
import { InputError, type Json } from "#core";
import { PolicyError, type Refuse } from "./policy-error.ts";
import { parseYaml } from "./syntax.ts";
import { ValueReader } from "./values.ts";

/** @throws {InputError} for a slip that YAML would take as something other than was meant. */
export function readYaml(saved: string): Json {
  const text = saved.replace(/\r\n?/g, "\n");
  if (!/^[ \t]*(?!---\s*$)[^\s#]/m.test(text)) throw new InputError("the file is empty");
  const refuse: Refuse = (offset, fault) => {
    throw new PolicyError(text.slice(0, offset), fault);
  };
  return new ValueReader(text, parseYaml(text, new LineCounter(), refuse), refuse).value;
}
