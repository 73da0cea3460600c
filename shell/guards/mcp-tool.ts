import * as v from "valibot";
import { stringifyJson, utf8Length } from "#core";
import { list, optional, record, text } from "../../host/gate/schema.ts";
import { count } from "../config/schemas.ts";
import { guardOf, type ShellGuard } from "./guard.ts";

const toolNames = list(v.pipe(text, v.toLowerCase()));

export const McpToolSettings = record({
  block: v.optional(toolNames, ["shell_exec", "run_command", "raw_file_write", "raw_file_delete"]),
  /** When set, only these pass. */
  allow: optional(toolNames),
  max_args_bytes: v.optional(count, 1_048_576),
});

export function mcpTool({
  block,
  allow,
  max_args_bytes,
}: v.InferOutput<typeof McpToolSettings>): ShellGuard {
  return guardOf("mcp-tool", ({ request }) => {
    const tool = request.tool_name.toLowerCase();
    if (block.includes(tool)) return "the tool is on the block list";
    if (allow && !allow.includes(tool)) return "the tool is not on the allow list";
    return utf8Length(stringifyJson(request.arguments)) > max_args_bytes
      ? `the arguments are larger than ${max_args_bytes} bytes`
      : undefined;
  });
}
