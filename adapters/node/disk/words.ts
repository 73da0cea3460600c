// What the names of a tool and its arguments say. A name that says nothing is taken for a path that
// may be written.

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(" "));

const MOVES = "move mv rename copy cp rsync";
const MOVING = setOf(MOVES);
const CHANGING = setOf(
  `${MOVES} delete del remove rm rmdir unlink trash purge wipe destroy clean clear replace ` +
    "write save extract unzip tar sync link ln chmod chown",
);
const LOOKING = setOf("list ls search find grep glob tree stat info read");
const PROSE = setOf(
  "content contents text body message title description comment summary thought query pattern " +
    "oldtext newtext oldstring newstring oldstr newstr newsource prompt",
);
const COMMAND = setOf("command commands cmd commandline script args argv");
const ABOUT_FILES =
  /path|(?<!pro)file|dir(?!ect(?!or[yi]))|folder|^(?:sources?|src|dest|destination|dst|target|out|output)$/;
const WORKING_FOLDER =
  /^(?:cwd|work(?:ing)?dir(?:ectory)?|(?:repo|repository|project|workspace)(?:path|root|dir)?)$/;

/** `moveFile` and `move_file` are both `move` and `file`. */
export function wordsOfName(name: string): string[] {
  return name.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}

/** More than a shell would find, since nothing here depends on quoting. */
export function wordsOfScript(script: string): string[] {
  return script.split(/[\s"'`;&|<>()=]+/).filter((word) => word !== "");
}

export const moves = (words: readonly string[]): boolean => words.some((word) => MOVING.has(word));

/** Whether they speak of something that is done to a whole folder. */
export const changesFolders = (words: readonly string[]): boolean =>
  words.some((word) => CHANGING.has(word));

/** Not `save_memory` or `write_note`, which say nothing of a folder. */
export const movesOrDeletes = (words: readonly string[]): boolean =>
  changesFolders(words.filter((word) => word !== "write" && word !== "save"));

export const onlyLooks = (words: readonly string[]): boolean =>
  words.some((word) => LOOKING.has(word)) && !changesFolders(words);

/** Such as `git_add` or `create_directory`, which leave a folder that exists as it is. */
export function keepsFolders(words: readonly string[]): boolean {
  return /^(?:git add|mkdir|(?:create|make) (?:dir|directory|folder))$/.test(words.join(" "));
}

/** Such as `grep` or `search_code`, which read inside files, but not `search_files`. */
export function searchesText(words: readonly string[]): boolean {
  const has = (pattern: RegExp): boolean => words.some((word) => pattern.test(word));
  return (
    has(/^(?:(?:rip)?grep|rg)$/) ||
    (has(/^(?:search|find)$/) && has(/^(?:code|text|contents?|in)$/))
  );
}

/** Such as `read_file` and its `path`, but not `read_and_fix`, or an `output` beside that path. */
export function onlyReads(words: readonly string[], argument: string): boolean {
  const isReader = words[0] === "read" && !words.includes("and") && !changesFolders(words);
  return isReader && /^(?:(?:file_?)?path|file)s?$/i.test(argument);
}

export type Role = "prose" | "command" | "working_folder" | "other";

export function roleOf(argument: string): Role {
  const name = argument.toLowerCase().replace(/[_-]/g, "");
  if (PROSE.has(name)) return "prose";
  if (COMMAND.has(name)) return "command";
  return WORKING_FOLDER.test(name) ? "working_folder" : "other";
}

export function isAboutFolders(name: string): boolean {
  return /(?:dir|directory|folder|root)(?:_?path)?$/i.test(name);
}

export function isAboutFiles(name: string): boolean {
  return wordsOfName(name).some((word) => ABOUT_FILES.test(word));
}

/** Such as `from` or `to`, which a graph or a letter has too. */
export function isEndOfMove(argument: string): boolean {
  return isDestination(argument) || wordsOfName(argument).includes("from");
}

export function isDestination(argument: string): boolean {
  return wordsOfName(argument).some((word) =>
    /^(?:dest|destination|dst|target|to|new)$/.test(word),
  );
}
