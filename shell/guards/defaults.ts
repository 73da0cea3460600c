import type * as v from "valibot";
import { record } from "../../host/gate/schema.ts";
import { section } from "../config/schemas.ts";
import { type ContentReviewSettings, contentReview } from "./content-review.ts";
import { EgressSettings, egressAllowlist } from "./egress.ts";
import type { ShellGuard } from "./guard.ts";
import { McpToolSettings, mcpTool } from "./mcp-tool.ts";
import { PatchIntegritySettings, patchIntegrity } from "./patch-integrity.ts";
import {
  ForbiddenPathSettings,
  forbiddenPath,
  PathAllowlistSettings,
  pathAllowlist,
} from "./paths.ts";
import { GuardPipeline } from "./pipeline.ts";
import { SecretLeakSettings, secretLeak } from "./secret-leak.ts";
import { ShellCommandSettings, shellCommand } from "./shell-command.ts";

/** The policy's `guards`. */
export const GuardSettings = record({
  forbidden_path: section(ForbiddenPathSettings),
  shell_command: section(ShellCommandSettings),
  egress_allowlist: section(EgressSettings),
  path_allowlist: section(PathAllowlistSettings),
  mcp_tool: section(McpToolSettings),
  secret_leak: section(SecretLeakSettings),
  patch_integrity: section(PatchIntegritySettings),
});

/** The seven defaults, content review if the policy asks for it, and then the deployment's own. */
export function guardsFor(
  settings: v.InferOutput<typeof GuardSettings>,
  review: ContentReviewSettings | undefined,
  own: readonly ShellGuard[],
): ShellGuard {
  return new GuardPipeline([
    forbiddenPath(settings.forbidden_path),
    shellCommand(settings.shell_command, settings.forbidden_path),
    egressAllowlist(settings.egress_allowlist),
    pathAllowlist(settings.path_allowlist),
    mcpTool(settings.mcp_tool),
    secretLeak(settings.secret_leak),
    patchIntegrity(settings.patch_integrity),
    ...(review ? [contentReview(review, "external APIs")] : []),
    ...own,
  ]);
}
