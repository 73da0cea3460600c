// How an argument is learnt, by its name. What a value merely looks like decides nothing, since free
// text may look like anything.

import {
  holdsCode,
  isEndOfMove,
  isPlaceName,
  type Kind,
  kindOfName,
  speaksOfFiles,
  wordsOf,
} from "../kinds.ts";
import { holdsSecrets } from "./copyable.ts";

/**
 * `folder`: a path that is no file, whatever dots it has.
 * `place`: a path, a URL or a recipient, or none of them. `other`: its numbers and booleans are learnt,
 * and its text is not. `opaque`: nothing is. `hidden`: nothing is, though it needs a rule, so it asks.
 */
export type Role =
  Kind | "folder" | "place" | "identifier" | "quantity" | "other" | "opaque" | "hidden";

const IDENTIFIER =
  /(?:^| )(?:owner|org|organi[sz]ation|repo|repository|project|workspace|team|channel|bucket|database|db|schema|table|collection|namespace|cluster|region|environment|branch|base|method|action|operation|mode|type|kind|state|status|format|encoding|language|currency|sort|sort by|order by|direction)(?: name)?$|^(?:project|team|channel|workspace) id$/;
const FOLDER = /(?:dir|directory|folder|cwd|root|repo path)$/;
const QUANTITY =
  /(?:^| )(?:amount|price|total|quantity|count|limit|size|length|depth|timeout|duration)$/;
/** The next call has another, so a range of these would mean nothing. */
const SERIAL = /(?:^| )(?:ids?|numbers?|no|codes?|keys?|account|phone|zip|cursor|timestamp)$/;

export function roleOf(name: string, tool: string): Role {
  const kind = kindOfName(name);
  if (holdsCode(name)) return "hidden";
  if (holdsSecrets(name)) return kind ? "hidden" : "opaque";
  const words = wordsOf(name);
  if (kind === "under" && FOLDER.test(name === "path" ? wordsOf(tool) : words)) return "folder";
  if (kind) return kind;
  if (isPlaceName(name)) return isEndOfMove(name) && speaksOfFiles(tool) ? "under" : "place";
  if (IDENTIFIER.test(words)) return "identifier";
  if (SERIAL.test(words)) return "opaque";
  return QUANTITY.test(words) ? "quantity" : "other";
}

export function kindOfValue(text: string): Kind | undefined {
  if (/^[a-z][a-z\d+.-]{1,15}:\/\//i.test(text)) return "url";
  if (/^(?:[/~]|[a-z]:[/\\]|\\\\)/i.test(text)) return "under";
  return /\w@\w/.test(text) ? "email" : undefined;
}
