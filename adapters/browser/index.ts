// `capgate/browser`: for a page or a Web Worker. Importing it touches no browser API.

export * from "../common/index.ts";
