// From a file's text to its policy, with a line and a column for whatever is wrong on the way.

import { LineCounter } from "yaml";
import {
  errorAt,
  InputError,
  isPlainObject,
  LimitError,
  type Place,
  PlacedError,
  quoteName,
  utf8Length,
} from "#core";
import { withoutByteOrderMark } from "../../../crypto/bytes.ts";
import { type CompiledPolicy, compilePolicy } from "../compile.ts";
import { ConflictError } from "../entry-mistakes.ts";
import type { Policy } from "../format.ts";
import { refuseRouteMistakes } from "../route-mistakes.ts";
import { PolicyError, type Refuse } from "./policy-error.ts";
import { parseYaml } from "./syntax.ts";
import { ValueReader } from "./values.ts";

const MOST_BYTES = 1_048_576;

export interface PolicyFile extends CompiledPolicy {
  /** As it is written. */
  readonly policy: Policy;
  lineOf(place: Place): number;
}

/** @throws {PolicyError} */
export function readPolicyFile(saved: string, compile = compilePolicy): PolicyFile {
  if (saved.length > MOST_BYTES || utf8Length(saved) > MOST_BYTES)
    throw new PolicyError("", `a policy file may have at most ${MOST_BYTES} bytes`);
  const text = withoutByteOrderMark(saved).replace(/\r\n?/g, "\n");
  const refuse: Refuse = (offset, fault) => {
    throw new PolicyError(text.slice(0, offset), fault);
  };
  const lines = new LineCounter();
  const reader = new ValueReader(text, parseYaml(text, lines, refuse), refuse);
  if (!isPlainObject(reader.value)) refuse(0, "this is no policy; a policy starts with servers:");
  const lineOf = (place: Place): number => lines.linePos(reader.find(place).offset).line;
  try {
    const compiled = compile(reader.value);
    const policy = reader.value as Policy;
    refusePrefixedTools(policy);
    refuseRouteMistakes(policy);
    return { ...compiled, policy, lineOf };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    if (error instanceof LimitError) refuse(0, `the policy is past a limit: ${error.message}`);
    if (!(error instanceof PlacedError)) return refuse(0, error.message);
    const { offset, value } = reader.find(error.place);
    // The position is then that of what should have held it.
    const missing = value === undefined ? `${error.place?.name}: ` : "";
    const earlier = error instanceof ConflictError ? error.earlier : undefined;
    const where = earlier ? ` (${earlier.name} is on line ${lineOf(earlier.place)})` : "";
    return refuse(offset, missing + error.fault + where);
  }
}

/** A client of several servers shows `<server>__<tool>`. An entry on that name would never apply. */
function refusePrefixedTools({ servers = {} }: Policy): void {
  const at = (parent: Place, name: string | number): Place => ({ parent, name });
  for (const [server, entries] of Object.entries(servers))
    for (const [index, { tools }] of [entries].flat().entries()) {
      const prefix = `${server}__`;
      const tool = [tools].flat().find((name) => name.startsWith(prefix));
      if (tool === undefined) continue;
      throw errorAt(
        ["servers", server, index, "tools"].reduce(at, undefined),
        `${quoteName(tool)} starts with its server's name, which only clients see; write ${quoteName(tool.slice(prefix.length))}, or if the server itself calls the tool so, give the server another name`,
      );
    }
}
