// `capgate/core`: the part of the core that the manual shows, with the types that it needs.

export * from "./index.ts";
