// IP addresses, in the spellings that every reader takes alike.

const IPV4 = /^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?!$)|$)){4}$/;
const MAPPED_IPV4 = /^0{80}1{16}/;

/**
 * The family and the bits, as in `:4:1100…`, so that a range is a prefix of all its addresses. No
 * name has a colon. An IPv6 address may be in brackets, and may not be a mapped IPv4 one.
 *
 * @param length How many bits to give. Default: all.
 */
export function addressBits(text: string, length?: number): string | undefined {
  const isV6 = text.includes(":");
  const bits = isV6 ? ipv6Bits(text.replace(/^\[(.*)\]$/, "$1")) : ipv4Bits(text);
  if (bits === undefined || MAPPED_IPV4.test(bits) || (length ?? 0) > bits.length) return undefined;
  return `:${isV6 ? 6 : 4}:${bits.slice(0, length)}`;
}

function ipv4Bits(text: string): string | undefined {
  if (!IPV4.test(text)) return undefined;
  return text
    .split(".")
    .map((part) => Number(part).toString(2).padStart(8, "0"))
    .join("");
}

function ipv6Bits(text: string): string | undefined {
  const halves = text.split("::");
  const [head, tail] = halves.map((half, index) => groupBits(half, index === halves.length - 1));
  if (halves.length === 1) return head?.length === 128 ? head : undefined;
  if (halves.length > 2 || head === undefined || tail === undefined) return undefined;
  // `::` stands for at least one group.
  return head.length + tail.length < 128 ? head + tail.padStart(128 - head.length, "0") : undefined;
}

function groupBits(half: string, mayEndInIpv4: boolean): string | undefined {
  const groups = half === "" ? [] : half.split(":");
  const bits = groups.map((group, index) => {
    if (/^[\da-f]{1,4}$/i.test(group))
      return Number.parseInt(group, 16).toString(2).padStart(16, "0");
    return mayEndInIpv4 && index === groups.length - 1 ? ipv4Bits(group) : undefined;
  });
  return bits.includes(undefined) ? undefined : bits.join("");
}
