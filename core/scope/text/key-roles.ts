/** What an argument's key says of the strings under it. `added…` are keys that Chio does not know. */
export type KeyRole =
  "path" | "addedPath" | "host" | "audience" | "addedAudience" | "store" | "addedStore" | undefined;

const KEYS: Readonly<Record<NonNullable<KeyRole>, readonly string[]>> = {
  path: ["path", "file", "dir", "directory", "root", "cwd"],
  addedPath: ["src", "source", "dest", "destination"],
  host: ["url", "urls", "uri", "host", "hostname", "domain", "endpoint"],
  audience: ["recipient", "recipients", "audience", "to", "channel", "channels"],
  addedAudience: ["cc", "bcc", "channel_id"],
  store: ["store", "memory_store", "collection", "namespace"],
  addedStore: ["collection_name"],
};

const ROLES = /* @__PURE__ */ new Map(
  Object.entries(KEYS).flatMap(([role, keys]) => keys.map((key) => [key, role as KeyRole])),
);

/** Compared without case. Any key that contains `path` is a path key too. */
export function roleOf(key: string): KeyRole {
  const lower = key.toLowerCase();
  const role = ROLES.get(lower);
  if (role !== undefined) return role;
  if (lower.includes("path")) return "path";
  // Folding is slow, and changes only a key with a long s.
  if (key.length > "collection_name".length || !lower.includes("ſ")) return undefined;
  const folded = ROLES.get(foldCase(key));
  if (folded === "audience") return "addedAudience";
  return folded === "store" ? "addedStore" : folded;
}

/** Go's JSON reader, for one, takes a long s for `s`, so a server may read `deſt` as `dest`. */
export function foldCase(key: string): string {
  return key.toLowerCase().replaceAll("ſ", "s");
}
