// A client of the Lambda Extensions API. It uses `node:http` because Node's `fetch` gives up on a
// response after five minutes, and a poll lasts as long as the environment is idle.

import { Agent, type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http";
import { text } from "node:stream/consumers";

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

  async #call(
    path: string,
    headers: OutgoingHttpHeaders,
    json?: object,
  ): Promise<{ headers: IncomingMessage["headers"]; body: string }> {
    const url = `http://${this.#address}/2020-01-01/extension${path}`;
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(url, { method: json ? "POST" : "GET", headers, agent: this.#agent }, resolve)
        .on("error", reject)
        .end(json && JSON.stringify(json));
    });
    const body = await text(response);
    const status = response.statusCode as number;
    if (status >= 300) throw new ApiError(path, status);
    return { headers: response.headers, body };
  }
}
