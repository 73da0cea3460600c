// A client of the Lambda Extensions API.

import { Agent, type OutgoingHttpHeaders } from "node:http";
import { type Reply, send } from "./http.ts";

export interface LifecycleEvent {
  readonly eventType: "INVOKE" | "SHUTDOWN";
  /** Unix milliseconds. */
  readonly deadlineMs: number;
}

class ApiError extends Error {
  readonly status: number;

  constructor(path: string, status: number) {
    super(`the Extensions API answered ${path} with status ${status}`);
    this.status = status;
  }
}

export class ExtensionsApi {
  readonly #address: string;
  // Not the global agent, whose sockets time out.
  readonly #agent = new Agent({ keepAlive: false });
  #identifier = "";

  /** @param address The value of `AWS_LAMBDA_RUNTIME_API`. */
  constructor(address: string) {
    this.#address = address;
  }

  /** @param name The executable's file name, which Lambda insists on. */
  async register(name: string): Promise<void> {
    const registerFor = (...events: LifecycleEvent["eventType"][]) =>
      this.#call("/register", { "lambda-extension-name": name }, { events });
    const { headers } = await registerFor("INVOKE", "SHUTDOWN").catch((error: unknown) => {
      // Managed Instances refuse `INVOKE`.
      if (error instanceof ApiError && error.status < 500) return registerFor("SHUTDOWN");
      throw error;
    });
    this.#identifier = String(headers["lambda-extension-identifier"]);
  }

  /** Tells Lambda that the extension is ready, and waits for as long as it takes. */
  async next(): Promise<LifecycleEvent> {
    const { body } = await this.#call("/event/next", {
      "lambda-extension-identifier": this.#identifier,
    });
    return JSON.parse(body);
  }

  /** The process must exit afterwards. */
  async reportError(
    phase: "init" | "exit",
    errorType: string,
    errorMessage: string,
  ): Promise<void> {
    const headers = {
      "lambda-extension-identifier": this.#identifier,
      "lambda-extension-function-error-type": errorType,
    };
    await this.#call(`/${phase}/error`, headers, { errorType, errorMessage });
  }

  async #call(path: string, headers: OutgoingHttpHeaders, json?: object): Promise<Reply> {
    const url = new URL(`http://${this.#address}/2020-01-01/extension${path}`);
    const options = { method: json ? "POST" : "GET", headers, agent: this.#agent };
    const reply = await send(url, options, json && JSON.stringify(json));
    if (reply.status >= 300) throw new ApiError(path, reply.status);
    return reply;
  }
}
