import {
  list,
  optional,
  record,
  stringifyJson,
  type TypeOf,
  text,
  utf8Length,
  withDefault,
} from "#core";
import { wholeNumber } from "../../host/kernel/shapes.ts";
import { guardOf, type ShellGuard } from "./guard.ts";

const toolNames = list((value, place) => text(value, place).toLowerCase());

export const McpToolSettings = record({
  block: withDefault(toolNames, ["shell_exec", "run_command", "raw_file_write", "raw_file_delete"]),
  /** When set, only these pass. */
  allow: optional(toolNames),
  max_args_bytes: withDefault(wholeNumber, 1_048_576),
});

export function mcpTool({
  block,
  allow,
  max_args_bytes,
}: TypeOf<typeof McpToolSettings>): ShellGuard {
  return guardOf("mcp-tool", ({ request }) => {
    const tool = request.tool_name.toLowerCase();
    if (block.includes(tool)) return "the tool is on the block list";
    if (allow && !allow.includes(tool)) return "the tool is not on the allow list";
    return utf8Length(stringifyJson(request.arguments)) > max_args_bytes
      ? `the arguments are larger than ${max_args_bytes} bytes`
      : undefined;
  });
}
