// `GET /metrics`. Agents reach the same port, often from the same machine, so it takes a secret.

import { createHash, timingSafeEqual } from "node:crypto";
import { InputError } from "#core";
import { type Answer, errorAnswer } from "../../../../host/gate/answers.ts";
import { type HeaderReader, tokenInHeaders } from "../../../../host/gate/http/headers.ts";
import { RequestError } from "../../../../host/gate/request-error.ts";
import type { Metrics } from "../metrics.ts";

export const METRICS_PATH = "/metrics";

export class Scraping {
  readonly metrics: Metrics;
  readonly #secretHash: Buffer;

  /** Without a secret there are no metrics, and their library is not loaded. @throws {InputError} */
  static async open(given: string | undefined): Promise<Scraping | undefined> {
    if (given === undefined) return undefined;
    // Prometheus trims a file that holds it, and a variable may be filled from the same file.
    const secret = given.trim();
    if (!/^[!-~]{32,}$/.test(secret))
      throw new InputError(
        "CAPGATE_METRICS_SECRET: expected at least 32 characters of ASCII with no space, such as openssl rand -hex 16 gives",
      );
    return new Scraping(new (await import("../metrics.ts")).Metrics(), secret);
  }

  private constructor(metrics: Metrics, secret: string) {
    this.metrics = metrics;
    this.#secretHash = hashOf(secret);
  }

  async answer(header: HeaderReader): Promise<Answer> {
    if (!timingSafeEqual(hashOf(tokenInHeaders(header) ?? ""), this.#secretHash)) {
      const why = "send CAPGATE_METRICS_SECRET as Authorization: Bearer";
      const refusal = errorAnswer(new RequestError(401, "unauthorized", why));
      return { ...refusal, headers: { ...refusal.headers, "www-authenticate": "Bearer" } };
    }
    const { type, text } = await this.metrics.scrape();
    const headers = { "content-type": type, "cache-control": "no-store" };
    return { status: 200, headers, body: text };
  }
}

function hashOf(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
