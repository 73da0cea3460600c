// What kind of thing a call does, and the arguments that say to what.

import { foldCase, isPlainObject } from "capgate/core";
import { filesPatchedBy } from "./patched-files.ts";

export const KINDS = [
  "read",
  "write",
  "patch",
  "shell",
  "egress",
  "external_api",
  "payment",
  "other",
] as const;
export type Kind = (typeof KINDS)[number];

const TOOLS = {
  read: "read_file read file_read get_file cat",
  write: "write_file write file_write create_file put_file edit_file edit",
  patch: "apply_patch patch apply_diff",
  shell: "bash shell run_command exec execute run shell_exec terminal",
  egress: "http_request fetch curl http request web_request",
};

const SERVICES = {
  payment: "stripe paypal square braintree adyen plaid",
  external_api: `slack discord teams telegram whatsapp twilio sendgrid mailgun postmark ses gmail
    outlook pagerduty opsgenie github gitlab bitbucket jira linear asana notion confluence zendesk
    intercom salesforce hubspot zoom`,
};

function byName(kinds: Partial<Record<Kind, string>>): ReadonlyMap<string, Kind> {
  return new Map(
    Object.entries(kinds).flatMap(([kind, names]) =>
      names.split(/\s+/).map((name) => [name, kind as Kind] as const),
    ),
  );
}

const TOOL_KINDS = byName(TOOLS);
const SERVICE_KINDS = byName(SERVICES);

export interface Classification {
  readonly kind: Kind;
  /** A tool may read any of the arguments that could name a file, so these are all of them. */
  readonly paths: readonly string[];
  /** Those of them that a patch names in its own headers. They come last. */
  readonly patched: readonly string[];
  /** A write's content, a patch, a shell command or a URL, again under every name that it has. */
  readonly texts: readonly string[];
  /** Set when an argument that this kind needs is missing, or is not a string. */
  readonly lacks: string | undefined;
}

const PATH_KEYS = ["path", "file", "file_path", "filename"];
const TEXT_KEYS: Partial<Record<Kind, readonly string[]>> = {
  write: ["content"],
  patch: ["diff", "patch"],
  shell: ["command", "cmd", "input"],
  egress: ["url", "uri"],
};

export function classify(tool: string, parameters: unknown, listed?: Kind): Classification {
  const members = isPlainObject(parameters) ? Object.entries(parameters) : [];
  // Some parsers match keys without regard to case.
  const valuesOf = (keys: readonly string[] = []): unknown[] =>
    members.flatMap(([key, value]) =>
      value !== null && keys.includes(foldCase(key)) ? [value] : [],
    );
  const kind = listed ?? kindOf(tool.toLowerCase(), valuesOf);

  const isOnFiles = kind === "read" || kind === "write" || kind === "patch";
  const paths = valuesOf(isOnFiles ? PATH_KEYS : []);
  const texts = valuesOf(TEXT_KEYS[kind]);
  const isText = (value: unknown): value is string => typeof value === "string";
  const lacking = (values: unknown[], isNeeded: boolean, name: string | undefined) =>
    values.every(isText) && (values.length > 0 || !isNeeded) ? undefined : name;
  const patched = kind === "patch" ? texts.filter(isText).flatMap(filesPatchedBy) : [];
  return {
    kind,
    paths: [...paths.filter(isText), ...patched],
    patched,
    texts: texts.filter(isText),
    lacks:
      lacking(paths, isOnFiles && kind !== "patch", "path") ??
      lacking(texts, true, TEXT_KEYS[kind]?.[0]),
  };
}

function kindOf(tool: string, valuesOf: (keys: string[]) => unknown[]): Kind {
  if (["filesystem", "fs", "file"].includes(tool)) {
    const saysWrite = valuesOf(["action"]).some(
      (action) => typeof action === "string" && /^(?:write|create|append)$/i.test(action),
    );
    return saysWrite || valuesOf(["content"]).length > 0 ? "write" : "read";
  }
  return TOOL_KINDS.get(tool) ?? SERVICE_KINDS.get(/^[^_]+(?=_)/.exec(tool)?.[0] ?? "") ?? "other";
}

/** The fault of a call that a guard cannot judge. */
export function lackOf({ lacks }: Classification): string | undefined {
  return lacks && `the ${lacks} argument is missing, or is not a string`;
}
