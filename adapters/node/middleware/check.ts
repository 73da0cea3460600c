// What Express and Fastify share: checks a request of `node:http`, and makes it fit for the handler.

import type { ServerResponse } from "node:http";
import type { Question } from "../../../host/authority/contract.ts";
import type { Answer } from "../../../host/gate/answers.ts";
import { checkedReply } from "../../../host/gate/fetch/app-reply.ts";
import { decideAppRequest } from "../../../host/gate/fetch/app-request.ts";
import { headerChangesFor, ON_PUBLIC_PATHS } from "../../../host/gate/middleware/headers.ts";
import type { Middleware } from "../../../host/gate/middleware/settings.ts";
import { breakWhenWithdrawn, Recheck, rechecks } from "../../../host/gate/recheck.ts";
import { ClientRequest } from "../http/client-request.ts";
import { type Message, openBody, putBack } from "./body.ts";
import { changeHeaders, headerReader } from "./headers.ts";
import { appendToReply, filterReply } from "./reply.ts";

/** What `authorize` is told beside the call and the verdict. */
export interface NodeContext<FrameworkRequest> {
  /** These parts of a fetch `Request`, so that an `authorize` of the gate's works here too. */
  readonly request: Pick<ClientRequest, "method" | "url" | "headers" | "signal">;
  /** The framework's own. */
  readonly req: FrameworkRequest;
}

/** A request as its framework presents it. */
export interface Passage<FrameworkRequest> {
  readonly req: FrameworkRequest;
  readonly message: Message;
  readonly response: ServerResponse;
  /** What the framework routes by. */
  readonly url: string;
  /** Is given the JSON text that was checked, unless that came from a parser's result. */
  setJson?(text: string): void;
  answer(answer: Answer): void;
  readonly next: () => void;
}

/** It rejects if `log` throws, and then nothing has run. */
export async function check<FrameworkRequest extends { capgate?: Question }>(
  gate: Middleware<NodeContext<FrameworkRequest>>,
  passage: Passage<FrameworkRequest>,
): Promise<void> {
  const { req, message, response, url } = passage;
  const header = headerReader(message);
  const decided = await decideAppRequest(gate, {
    method: message.method as string,
    origin: `http://${header("host") ?? header(":authority")}`,
    url,
    header,
    wasChecked: req.capgate !== undefined,
    context: { request: new ClientRequest(message, response, url), req },
    openBody: () => openBody(message),
    isOver: () => response.writableEnded || message.socket?.destroyed,
    appendToReply: (name, value) => appendToReply(response, name, value),
  });
  if (decided === "public") {
    changeHeaders(message, ON_PUBLIC_PATHS);
    return passage.next();
  }
  if (!decided.mayRun) {
    message.resume();
    if (!response.writableEnded) passage.answer(decided);
    return;
  }

  const { call, verdict, outgoing, relay } = decided;
  changeHeaders(message, headerChangesFor(decided, header));
  const { content } = outgoing;
  const isUnread = message.readableLength > 0;
  if (content && isUnread) putBack(message, content, relay !== undefined);
  if (typeof content?.body === "string" && (isUnread || relay)) passage.setJson?.(content.body);
  if (relay) filterReply(response, (written) => checkedReply(gate, decided, written));
  else if (rechecks(gate))
    response.on("close", breakWhenWithdrawn(response, new Recheck(gate, verdict)));
  if (call) req.capgate = { call, verdict };
  passage.next();
}
