// `capgate` in browsers, Workers and any other runtime with WebCrypto.

import { webBackend } from "./crypto/web.ts";
import { createKernelOn, type Kernel } from "./kernel.ts";
import type { KernelOptions } from "./options.ts";

export type * from "./public-types.ts";

/**
 * Makes a kernel, which checks calls against tokens. Keep it: it holds the token cache.
 *
 * @throws {TypeError} on a bad option.
 */
export function createKernel(options: KernelOptions): Kernel {
  return createKernelOn(webBackend, options);
}
