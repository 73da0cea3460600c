// What an argument's name says that it holds.

/** Each is the keyword for such a value. */
export type Kind = "under" | "url" | "host" | "email" | "command";

/** On a name's words. The first that fits counts. */
const KINDS: readonly (readonly [Kind, RegExp])[] = [
  ["url", /(?:ur[il]|(?:^| )(?:href|endpoint|webhook|link))s?$/],
  ["host", /(?:^| )(?:host|host ?name|domain)s?$/],
  [
    "email",
    /(?:^| )(?:b?cc|reply to|recipients?|e ?mails?(?: address(?:es)?)?|to address(?:es)?)$/,
  ],
  // A bare `key_path` leads into an object.
  ["under", /(?:^| )(?:private|public|ssh|tls|ssl|api) key path$/],
  ["command", /(?:^| )(?:commands?|cmds?|command ?line|argv)$/],
  [
    "under",
    /(?<!(?:^| )(?:x|json|url|api|key|field|import) ?)path(?: ?name)?s?$|(?:^| )(?:(?:in|out|log|docker|make)?file|file ?name|(?:work|out|sub)?dir|(?:sub)?director(?:y|ies)|(?:sub)?folder|cwd|root)s?$/,
  ],
];

/** What may follow the word that says what a value is, as in `url_to_fetch` and `path_a`. */
const QUALIFIER = / (?:string|str|list|[ab]|to \w+)$/;

/** `file_path`, `filePath` and `FILE-PATH` all give `file path`. */
export function wordsOf(name: string): string {
  const spaced = name.replace(/[a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z]{2})/g, "$& ").toLowerCase();
  return spaced.replace(/[^a-z]+/g, " ").trim();
}

export function kindOfName(name: string): Kind | undefined {
  const words = wordsOf(name);
  const kindOf = (text: string) => KINDS.find(([, pattern]) => pattern.test(text))?.[0];
  return kindOf(words) ?? kindOf(words.replace(QUALIFIER, ""));
}

/** No keyword can read code. `country_code` holds none. */
export function holdsCode(name: string): boolean {
  return /(?:^| )(?:scripts?|sql)$|^(?:(?:source|python|js|javascript) )?code$/.test(wordsOf(name));
}

/** A name that may be a path's, a URL's or a recipient's, or a branch's, a date's or a language's. */
export function isPlaceName(name: string): boolean {
  return /^(?:source|src|destination|dest|dst|target|from|to|input|output|location)s?$/.test(
    wordsOf(name),
  );
}

export function isEndOfMove(name: string): boolean {
  return /^(?:source|src|dest|dst)/i.test(name);
}

export function speaksOfFiles(text: string): boolean {
  return /\b(?:files?|director(?:y|ies)|dirs?|folders?|paths?)\b/.test(wordsOf(text));
}
