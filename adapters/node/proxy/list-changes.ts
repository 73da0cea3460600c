// An edit of the policy changes the lists, whether or not the server's own ever change. So the proxy
// advertises `listChanged`, and sends those notifications itself.

import { isPlainObject } from "#core";
import type { Members, Message } from "../../../host/gate/mcp/message.ts";
import { SUBSCRIPTION_ID } from "../../../host/gate/mcp/meta-keys.ts";
import { valueAt } from "../../../host/gate/mcp/param-headers.ts";
import { rewritten } from "../merged/messages.ts";
import { ACKNOWLEDGED } from "../merged/subscriptions.ts";
import type { Frame } from "../peer.ts";
import { frameFrom, looseJson } from "../transport/index.ts";

const LISTS = ["tools", "resources", "prompts"];

interface Subscription {
  readonly lists: readonly string[];
  isAcknowledged: boolean;
  /** Whether the server has agreed to send anything on it. */
  isServed: boolean;
}

export class ListChanges {
  /** Those that a client with a session was told of. */
  #advertised: readonly string[] = [];
  readonly #subscriptions = new Map<unknown, Subscription>();

  /** The response to `initialize` or `server/discover`. */
  advertise(response: Frame, hasSession: boolean): Frame {
    const message = looseJson(response);
    const capabilities = valueAt(message, ["result", "capabilities"]);
    if (!isPlainObject(capabilities)) return response;
    const lists = LISTS.filter((list) => isPlainObject(capabilities[list]));
    for (const list of lists) Object.assign(capabilities[list] as object, { listChanged: true });
    if (hasSession) {
      this.#advertised = lists;
      // For saying that an edit is broken.
      Object.assign(capabilities, { logging: capabilities.logging ?? {} });
    }
    return rewritten(message);
  }

  /** A `subscriptions/listen` that goes to the server. */
  open(id: unknown, { params }: Message): void {
    const lists = LISTS.filter((list) => valueAt(params, ["notifications", flagOf(list)]) === true);
    if (lists.length > 0)
      this.#subscriptions.set(id, { lists, isAcknowledged: false, isServed: false });
  }

  close(id: unknown): void {
    this.#subscriptions.delete(id);
  }

  /** What the server says on a subscription, as the client is to get it. */
  amend(id: unknown, frame: Frame): Frame | undefined {
    const subscription = this.#subscriptions.get(id);
    if (subscription === undefined) return frame;
    if (frame.method === ACKNOWLEDGED) {
      const served = Object(valueAt(looseJson(frame), ["params", "notifications"])) as Members;
      subscription.isServed = Object.keys(served).length > 0;
      return acknowledge(id, subscription, served);
    }
    if (frame.method !== undefined && frame.method !== "notifications/cancelled") return frame;
    // A server with nothing to send refuses or ends the subscription, and then it is ours alone.
    if (!subscription.isServed)
      return subscription.isAcknowledged ? undefined : acknowledge(id, subscription, {});
    this.close(id);
    return frame;
  }

  notifications(): Frame[] {
    const changed = (list: string, params?: object): Frame =>
      frameFrom({ method: `notifications/${list}/list_changed`, params });
    return [
      ...this.#advertised.map((list) => changed(list)),
      ...[...this.#subscriptions].flatMap(([id, { lists, isAcknowledged }]) =>
        isAcknowledged
          ? lists.map((list) => changed(list, { _meta: { [SUBSCRIPTION_ID]: id } }))
          : [],
      ),
    ];
  }

  /** Without a session, a client takes no message that it has not asked for. */
  warning(data: string): Frame | undefined {
    if (this.#advertised.length === 0) return undefined;
    const params = { level: "warning", logger: "capgate", data: data.toWellFormed() };
    return frameFrom({ method: "notifications/message", params });
  }
}

function flagOf(list: string): string {
  return `${list}ListChanged`;
}

function acknowledge(id: unknown, subscription: Subscription, served: Members): Frame {
  subscription.isAcknowledged = true;
  const ours = Object.fromEntries(subscription.lists.map((list) => [flagOf(list), true]));
  const params = { notifications: { ...served, ...ours }, _meta: { [SUBSCRIPTION_ID]: id } };
  return frameFrom({ method: ACKNOWLEDGED, params });
}
