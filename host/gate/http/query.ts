import { RequestError } from "../request-error.ts";

export type Pairs = readonly (readonly [name: string, value: string])[];

/** Stricter than `URLSearchParams`, which guesses at a bad escape. @throws {RequestError} */
export function parseQuery(query: string): Pairs {
  if (query === "") return [];
  const pairs = query.replaceAll("+", " ").split("&");
  refuseLongQuery(pairs);
  return pairs
    .filter((pair) => pair !== "")
    .map((pair) => {
      const [name = "", ...value] = pair.split("=");
      return [decodeEscapes(name), decodeEscapes(value.join("="))];
    });
}

/** Node, Express and PHP read this many, empty ones included, and quietly drop the rest. */
const MOST_PAIRS = 1000;

/** @throws {RequestError} */
export function refuseLongQuery({ length }: readonly unknown[]): void {
  if (length > MOST_PAIRS)
    throw new RequestError(413, "limit_exceeded", `the query has more than ${MOST_PAIRS} parts`);
}

export function writeQuery(query: Pairs): string {
  return query.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");
}

/** @throws {RequestError} */
export function decodeEscapes(text: string): string {
  if (!text.includes("%")) return text;
  try {
    return decodeURIComponent(text);
  } catch {
    throw new RequestError(400, "invalid_encoding", "the URL has an escape that is not UTF-8");
  }
}
