const DEFAULT_ADDRESS = "127.0.0.1:9090";

/** Where the extension listens: `CHIO_EXTENSION_ADDR`, which must be on loopback. */
export function extensionAddress(address = process.env.CHIO_EXTENSION_ADDR || DEFAULT_ADDRESS): {
  host: string;
  port: number;
} {
  const [, ipv4, ipv6, port] =
    /^(?:(127(?:\.\d{1,3}){3})|\[(::1)\]):(\d{1,5})$/.exec(address) ?? [];
  const host = ipv4 ?? ipv6;
  if (host === undefined) {
    throw new TypeError(
      `CHIO_EXTENSION_ADDR must be a loopback address and a port, such as ${DEFAULT_ADDRESS}`,
    );
  }
  return { host, port: Number(port) };
}
