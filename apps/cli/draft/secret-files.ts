// The files that a draft keeps out of reach. A token repeats the list in each rule, so it is short.

import type { Anchor } from "./yaml-text.ts";

export const SECRET_FILES: readonly string[] = [
  ".env*",
  "!.env.example",
  ".git",
  ".ssh",
  ".aws",
  ".npmrc",
  ".netrc",
  "*.pem",
  "*.key",
  "id_rsa",
  "id_ed25519",
];

/** For a folder that is a home folder, or holds one. */
export const SECRET_FILES_AT_HOME: readonly string[] = [
  ...SECRET_FILES,
  ".config",
  ".docker",
  ".git-credentials",
  ".gnupg",
  ".kube",
  ".password-store",
  ".pypirc",
  ".*_history",
  "AppData",
  "Application Support",
  "Keychains",
];

export function secretsAnchor(list: readonly string[]): Anchor {
  const comments = ["Denied at any depth. These are patterns as in .gitignore, so ! readmits."];
  return { name: "secrets", list, comments };
}
