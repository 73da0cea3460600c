// `capgate/browser`: for a page or a Web Worker. Importing it touches no browser API.

export { createKernel } from "../common/entry-web.ts";
export type * from "../common/public-types.ts";
