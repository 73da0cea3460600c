// The files from which Claude Code takes its hooks, or learns to run none.

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { ProtectedNames } from "../disk/protected.ts";

/** In a project's `.claude`, and in the user's own folder. */
const SETTINGS = ["settings.json", "settings.local.json"];
/** Their Markdown files can define hooks in their front matter. */
const DEFINITIONS = ["agents", "commands"];
/** These hold programs too, which a command has to be able to name. */
const PROGRAMS = ["skills", "plugins", "hooks"];

/** The same in any other folder, since a session may start there tomorrow. */
export const HOST_NAMES: ProtectedNames = {
  files:
    /\/\.claude\/(?:settings[^/]*\.json$|(?:agents|commands)\/|skills\/(?:.*\/)?skill\.md$)|\/(?:\.mcp\.json|\.claude-plugin\/plugin\.json|hooks\/hooks\.json)$/,
  folders: /\/\.claude(?:\/(?:agents|commands|skills(?:\/[^/]+)?))?$|\/\.claude-plugin$/,
};

const MANAGED: Readonly<Record<string, string>> = {
  darwin: "/Library/Application Support/ClaudeCode",
  win32: "C:\\Program Files\\ClaudeCode",
};

/** A value that is written out, unlike `${TOKEN}`, under a name such as `API_KEY`; or a URL's password. */
const SECRET =
  /(?:key|token|secret|password|authorization)"\s*:\s*"(?!(?:Bearer )?\$|")|:\/\/[^\s"/:@]*:[^\s"/@$]+@/i;

export class HostFiles {
  readonly #user = resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"));
  readonly #managed = MANAGED[process.platform] ?? "/etc/claude-code";
  readonly #projects: readonly string[];
  readonly #folders: readonly string[];

  /** @param starts The project and the working folder. The host also looks in the folders above. */
  constructor(starts: readonly string[]) {
    this.#projects = [...new Set(starts.flatMap(withFoldersAbove))];
    const folders = [homedir(), ...this.#projects].map((each) => join(each, ".claude"));
    this.#folders = [...new Set([this.#user, ...folders])];
  }

  /** What no call may change. */
  definitions(): string[] {
    return [...this.#settings(), this.#managed, ...this.#inEachFolder(DEFINITIONS)];
  }

  /** What a command may run, and no other tool may change. */
  programs(): string[] {
    const sourced = ["shell-snapshots", "session-env"].map((name) => join(this.#user, name));
    return [...sourced, ...this.#inEachFolder(PROGRAMS)];
  }

  /** What no call may read either. */
  secrets(): string[] {
    const logins = [".credentials.json", ".claude.json", ".config.json"];
    return [
      ...logins.map((name) => join(this.#user, name)),
      ...this.#settings().filter(holdsASecret),
    ];
  }

  #settings(): string[] {
    return [
      ...this.#folders.flatMap((folder) => SETTINGS.map((name) => join(folder, name))),
      ...["remote-settings.json", "cowork_settings.json"].map((name) => join(this.#user, name)),
      ...["managed-settings.json", "managed-mcp.json"].map((name) => join(this.#managed, name)),
      ...this.#projects.map((project) => join(project, ".mcp.json")),
    ];
  }

  /** A skill or an agent is often a link to where it is kept. */
  #inEachFolder(names: readonly string[]): string[] {
    const linksIn = (folder: string): string[] =>
      (existsSync(join(folder, "/")) ? readdirSync(folder, { withFileTypes: true }) : [])
        .filter((entry) => entry.isSymbolicLink())
        .map(({ name }) => join(folder, name));
    return this.#folders
      .flatMap((folder) => names.map((name) => join(folder, name)))
      .flatMap((folder) => [folder, ...linksIn(folder)]);
  }
}

export function withFoldersAbove(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...withFoldersAbove(dirname(folder))];
}

function holdsASecret(file: string): boolean {
  try {
    const isFile = statSync(file, { throwIfNoEntry: false })?.isFile() === true;
    return isFile && SECRET.test(readFileSync(file, "utf8"));
  } catch {
    // The host's tools run as the same user, and cannot read it either.
    return false;
  }
}
