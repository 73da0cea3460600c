// Takes a client's message through the pipeline, under the proxy's own token.

import { type Limits, readClock, stringifyJson } from "#core";
import { backend } from "#platform";
import { type Answer, whyStopped } from "../../../host/gate/answers.ts";
import type { Content } from "../../../host/gate/http/content.ts";
import { parseJsonText } from "../../../host/gate/http/json-body.ts";
import { rpcErrorAnswer } from "../../../host/gate/mcp/answers.ts";
import { asCall } from "../../../host/gate/mcp/as-call.ts";
import { decideMessage } from "../../../host/gate/mcp/decide.ts";
import { type Message, NO_MESSAGE, readMessage } from "../../../host/gate/mcp/message.ts";
import type { McpPipeline } from "../../../host/gate/mcp/pipeline-input.ts";
import type { Relay } from "../../../host/gate/mcp/relay.ts";
import type { McpServer } from "../../../host/gate/mcp/server.ts";
import { reportedVerdict } from "../../../host/gate/outcome.ts";
import { RequestError } from "../../../host/gate/request-error.ts";
import { bindingOf, PROOF_HEADER, signBinding } from "../../../host/kernel/proof.ts";
import type { Attempt, AttemptContext } from "./attempt.ts";
import { type Credential, needsProofs } from "./run-key.ts";

export interface ClientMessage extends Message {
  /** The pipeline changes the parsed values, so each passage reads the text again. */
  readonly content: (Content & { readonly body: string }) | undefined;
}

/** Stands for the stream on which a server sends what belongs to no request. */
export const OPEN_STREAM: ClientMessage = { ...NO_MESSAGE, content: undefined };

/** @throws {RequestError} */
export function readClientMessage(body: string, { nesting }: Limits): ClientMessage {
  const json = parseJsonText(body, { nesting });
  return { ...readMessage(json), content: { type: "application/json", body, json } };
}

/** What to send to the server, and perhaps a note for its result; or else what to tell the client. */
export type Judgement = Answer | (Relay & { readonly note?: string });

/** @throws {RequestError} */
export type Judge = (message: ClientMessage, attempt: Attempt) => Promise<Judgement>;

/** The pipeline, and the token with which the proxy calls it. */
export interface GateClient {
  readonly gate: McpPipeline<AttemptContext>;
  readonly server: McpServer;
  readonly credential: Credential;
}

export function judgeBy({ gate, server, credential }: GateClient): Judge {
  return async (message, attempt) => {
    const caller = await gate.identify(await credential.token(), {});
    const { verified } = caller;
    const { signer } = credential;
    const httpMethod = message === OPEN_STREAM ? "GET" : "POST";
    let proof: string | undefined;
    if (signer && verified && needsProofs(verified)) {
      const binding = bindingOf(backend, verified.token, asCall(message, server, httpMethod));
      proof = stringifyJson(await signBinding(signer, binding, readClock(gate.clock)));
    }
    const header = (name: string) => (name === PROOF_HEADER ? proof : undefined);
    const exchange = { gate, server, caller, header, httpMethod, context: { attempt } };
    const decided = await decideMessage(exchange, message, message.content);
    if (decided.mayRun || !("outcome" in decided)) return decided;
    const refusal = new RequestError(
      403,
      reportedVerdict(decided).code,
      whyStopped(decided, gate.grantedBy),
    );
    return rpcErrorAnswer(message.id, refusal);
  };
}
