import { randomHex } from "../crypto/bytes.ts";
import {
  type Action,
  type ActionDetail,
  type ActionList,
  isSettled,
  type Status,
  type Submission,
} from "./action.ts";
import type { ApprovalToken } from "./approval.ts";
import type { AuditExport } from "./audit.ts";
import { askShell, type Connection, ShellError } from "./connection.ts";

export interface WaitOptions {
  /** Stops the waiting, not the action. */
  readonly signal?: AbortSignal;
  /** The longest pause between polls. Default 2000. */
  readonly intervalMs?: number;
}

export interface Answer {
  readonly note?: string | undefined;
  /** From an approver who keeps their own signing key. */
  readonly token?: ApprovalToken | undefined;
}

const RETRY_DELAYS_MS = [100, 500, 2000];

/** Every method rejects with `ShellError`. A denied action is a result, not an error. */
export class ShellClient {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    if (!connection?.url || typeof connection.key !== "string")
      throw new TypeError("createShellClient: expected { url, key }");
    this.#connection = connection;
  }

  /**
   * Every retry has the same `request_id`, made here if need be, so nothing runs twice. A call with
   * `join` has none, and is tried once.
   */
  async submit(submission: Submission): Promise<Action> {
    if (submission.join) return await this.request("POST", "/v1/actions", submission);
    const request_id = submission.request_id ?? `req_${randomHex(16)}`;
    try {
      return await this.#retrying("POST", "/v1/actions", { ...submission, request_id });
    } catch (error) {
      if (error instanceof ShellError) error.request_id = request_id;
      throw error;
    }
  }

  /** Submits, and waits through any approval for the outcome. */
  async run(submission: Omit<Submission, "join">, options?: WaitOptions): Promise<Action> {
    const action = await this.submit(submission);
    return isSettled(action.status) ? action : await this.wait(action.id, options);
  }

  async wait(id: string, { signal, intervalMs = 2000 }: WaitOptions = {}): Promise<ActionDetail> {
    for (let pause = 50; ; pause *= 2) {
      signal?.throwIfAborted();
      const action = await this.get(id);
      if (isSettled(action.status)) return action;
      await sleep(Math.min(pause, intervalMs));
    }
  }

  get(id: string): Promise<ActionDetail> {
    return this.#retrying("GET", actionPath(id));
  }

  /** Held actions come oldest first, all others newest first. */
  list(filter: { status?: Status; after?: string | null } = {}): Promise<ActionList> {
    const given = Object.entries(filter).filter(([, value]) => value) as string[][];
    return this.#retrying("GET", `/v1/actions?${new URLSearchParams(given)}`);
  }

  approve(id: string, answer: Answer = {}): Promise<Action> {
    return this.request("POST", `${actionPath(id)}/approve`, answer);
  }

  reject(id: string, answer: Answer = {}): Promise<Action> {
    return this.request("POST", `${actionPath(id)}/reject`, answer);
  }

  auditExport(id: string): Promise<AuditExport> {
    return this.#retrying("GET", `${actionPath(id)}/audit-export`);
  }

  /** Any route, such as the admin's. It is tried once. */
  request<T>(method: string, path: string, body?: unknown): Promise<T> {
    return askShell(this.#connection, method, path, body);
  }

  async #retrying<T>(method: string, path: string, body?: unknown): Promise<T> {
    for (const delay of RETRY_DELAYS_MS) {
      try {
        return await this.request(method, path, body);
      } catch (error) {
        const isTransient =
          error instanceof ShellError && (error.status === 0 || error.status > 501);
        if (!isTransient) throw error;
        await sleep(delay);
      }
    }
    return await this.request(method, path, body);
  }
}

export function createShellClient(connection: Connection): ShellClient {
  return new ShellClient(connection);
}

function actionPath(id: string): string {
  return `/v1/actions/${encodeURIComponent(id)}`;
}

function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
