// Host patterns, for `host`, `url` and `email`.

import { asciiLowerCase } from "../../text.ts";
import type { Work } from "../work.ts";
import { addressBits } from "./ip-address.ts";

/** Takes what `readHost` gives. */
export type HostPattern = (host: string, work: Work) => boolean;

/** With its trailing dot, no name in DNS is longer. */
const LONGEST_NAME = 254;

/** What a star matches. A first `-` would make the host an option of `ssh` or `ping`. */
const STAR_LABELS = /^(?!-)[\w-]+(?:\.[\w-]+)*$/;
const PUBLIC_ENDING = /\.(?:[a-z]+|xn--[a-z\d-]+)$/;
const PRIVATE_ENDING = /\.(?:localhost|local|localdomain|internal|lan|home|corp|arpa)$/;

const LABEL = /^(?:[\w-]|[^\0-\xa0\p{White_Space}])+$/u;
/** The URL standard reads a host that ends in such a label as an IPv4 address. */
const NUMBER = /^(?:\d+|0x[\da-f]*)$/;

/**
 * A name in lower case and without its trailing dot, or an address as `addressBits` writes it. A
 * name is not checked for form, since it has to equal a pattern's labels or fit `STAR_LABELS`.
 */
export function readHost(text: string, work: Work): string | undefined {
  if (text.length > LONGEST_NAME) return undefined;
  if (/:|^[\d.]+$/.test(text)) {
    work.spend(512 + 8 * text.length);
    return addressBits(text);
  }
  const name = asciiLowerCase(text);
  return name.endsWith(".") ? name.slice(0, -1) : name;
}

/** A string says why the text is no pattern. */
export function readHostPattern(text: string): HostPattern | string {
  const fits = text.length > LONGEST_NAME ? undefined : (addressTest(text) ?? nameTest(text));
  if (fits === undefined)
    return "a host pattern is a name, *. and a name, an IP address, a CIDR range or *, with no scheme, port or path";
  return (host, work) => {
    work.spend(8 + host.length);
    return fits(host);
  };
}

function addressTest(text: string): ((host: string) => boolean) | undefined {
  const [, address = text, length] = /^(.+)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const prefix = addressBits(address, length === undefined ? undefined : Number(length));
  return prefix === undefined ? undefined : (host) => host.startsWith(prefix);
}

function nameTest(text: string): ((host: string) => boolean) | undefined {
  if (text === "*")
    return (host) =>
      STAR_LABELS.test(host) && PUBLIC_ENDING.test(host) && !PRIVATE_ENDING.test(host);
  const hasStar = text.startsWith("*.");
  const name = asciiLowerCase(text.slice(hasStar ? 2 : 0)).replace(/\.$/, "");
  const labels = name.split(".");
  if (!labels.every((label) => LABEL.test(label)) || NUMBER.test(labels.at(-1) as string))
    return undefined;
  const ending = `.${name}`;
  return hasStar
    ? (host) => host.endsWith(ending) && STAR_LABELS.test(host.slice(0, -ending.length))
    : (host) => host === name;
}

/** `*.example.com` leaves out `example.com`, which few expect. Takes patterns of any of the keywords. */
export function apexHint(patterns: readonly string[]): string {
  const all = new Set(patterns);
  const starred = patterns.find(
    (each) => /\*\.[^./:]+\.[^./:]/.test(each) && !all.has(each.replace("*.", "")),
  );
  return starred === undefined
    ? ""
    : "; *. stands for one or more labels, so the domain alone passes only if both are listed";
}
