import { backend } from "#platform";
import {
  type ShellAuthorizer,
  type ShellAuthorizerOptions,
  shellAuthorizerOn,
} from "./dispatch.ts";

/**
 * An `authorize` for the gate and the Lambda wrapper, which says yes only to what the shell sent.
 *
 * @throws {TypeError} on a bad option.
 */
export function createShellAuthorizer(options: ShellAuthorizerOptions): ShellAuthorizer {
  return shellAuthorizerOn(backend, options);
}
