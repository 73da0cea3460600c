// Asks an MCP server for its tools, through `mcp-client.ts` in a process of its own. That keeps the
// client library out of the other commands, and puts all that the server starts in one process group.

import { fork } from "node:child_process";
import { once } from "node:events";
import { Misuse } from "../../exit.ts";

export type Address =
  | { readonly command: readonly string[]; readonly env?: NodeJS.ProcessEnv; readonly cwd?: string }
  | {
      readonly url: string;
      readonly headers: readonly [string, string][];
      /** For a catalog. The server is then asked as the shell asks it, with no redirect followed. */
      readonly isActuator?: boolean;
      /** Then no error is quoted, since it may repeat the URL or a header. */
      readonly hasSecrets?: boolean;
    };

export interface ListedTool {
  readonly name: string;
  readonly description?: string | undefined;
  readonly inputSchema: unknown;
  readonly annotations?: { readonly readOnlyHint?: boolean | undefined } | undefined;
}

export interface Listing {
  /** What the server calls itself. */
  readonly name: string;
  readonly tools: readonly ListedTool[];
  /** What it has besides tools, of `resources` and `prompts`. */
  readonly alsoHas: readonly string[];
  /** Of MCP. It is 2026-07-28 only if the server speaks no older one. */
  readonly revision?: string | undefined;
  /** Whether it has only the transport that came before Streamable HTTP. */
  readonly isOnlySse?: boolean;
}

export type Reply = Listing | { readonly fault: string };

export async function listTools(address: Address, seconds: number): Promise<Listing> {
  // From dist/, where this runs. Standard output is the draft's alone.
  const client = fork(new URL("cli-mcp-client.js", import.meta.url), {
    detached: process.platform !== "win32",
    execArgv: [],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const exited = once(client, "exit");
  const reply = await new Promise<Reply>((resolve) => {
    const fault = `the server did not list its tools within ${seconds} s; a first run of npx or uvx can be slow, so try again, or give a longer --timeout`;
    setTimeout(resolve, Math.min(seconds * 1000, 2 ** 31 - 1), { fault }).unref();
    client.once("message", resolve);
    client.once("exit", () => resolve({ fault: "the MCP client stopped before it had the tools" }));
    client.send(address);
  });
  if (client.connected) client.disconnect();
  await exited;
  if ("fault" in reply) throw new Misuse(reply.fault);
  return reply;
}
