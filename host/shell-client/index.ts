// What the apps use of this folder, beyond what is public.

export {
  type Action,
  type ActionChainEntry,
  type ActionCheck,
  type ActionDetail,
  type AuditEvent,
  type Intent,
  isSettled,
  NOTE_LENGTH,
  type Risk,
  type ShellStatus,
  type Status,
} from "./action.ts";
export type { ApprovalToken } from "./approval.ts";
export { type AuditExport, verifyAuditOn } from "./audit.ts";
export { createShellClient, type ShellClient } from "./client.ts";
export { ShellError } from "./connection.ts";
