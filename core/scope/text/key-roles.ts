/** What an argument's key says of the strings under it. `added…` are keys that Chio does not know. */
export type KeyRole =
  "path" | "addedPath" | "host" | "audience" | "addedAudience" | "store" | "addedStore" | undefined;

/** Compared without case. Any key that contains `path` is a path key too. */
export function roleOf(key: string): KeyRole {
  const lower = key.toLowerCase();
  const role = listedRole(lower);
  if (role !== undefined) return role;
  if (lower.includes("path")) return "path";
  if (key.length > "collection_name".length || !lower.includes("ſ")) return undefined;
  const folded = listedRole(foldCase(key));
  if (folded === "audience") return "addedAudience";
  return folded === "store" ? "addedStore" : folded;
}

/** Go's JSON reader, for one, takes a long s for `s`, so a server may read `deſt` as `dest`. */
export function foldCase(key: string): string {
  return key.toLowerCase().replaceAll("ſ", "s");
}

function listedRole(key: string): KeyRole {
  switch (key) {
    case "path":
    case "file":
    case "dir":
    case "directory":
    case "root":
    case "cwd":
      return "path";
    case "src":
    case "source":
    case "dest":
    case "destination":
      return "addedPath";
    case "url":
    case "urls":
    case "uri":
    case "host":
    case "hostname":
    case "domain":
    case "endpoint":
      return "host";
    case "recipient":
    case "recipients":
    case "audience":
    case "to":
    case "channel":
    case "channels":
      return "audience";
    case "cc":
    case "bcc":
    case "channel_id":
      return "addedAudience";
    case "store":
    case "memory_store":
    case "collection":
    case "namespace":
      return "store";
    case "collection_name":
      return "addedStore";
    default:
      return undefined;
  }
}
