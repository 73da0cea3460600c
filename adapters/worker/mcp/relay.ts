import { readToken } from "capgate/core";
import type { Content } from "../../common/http/content.ts";
import { toJsonText } from "../../common/token-text.ts";
import type { WireVerdict } from "../../common/wire-verdict.ts";
import type { Incoming } from "../incoming.ts";
import type { GateSettings } from "../options.ts";
import { forward } from "../upstream.ts";
import { couldCover, withToolsCut } from "./tool-list.ts";

const SESSION_HEADER = "mcp-session-id";

export type McpSettings = NonNullable<GateSettings["mcp"]>;

export interface Exchange {
  readonly gate: GateSettings;
  readonly mcp: McpSettings;
  readonly incoming: Incoming;
  readonly token: string;
  readonly content: Content | undefined;
  readonly expectsList: boolean;
}

/** Carries one message to the upstream and its reply back, minding the session and the tool lists. */
export class Relay {
  readonly #exchange: Exchange;
  #subject = "";
  #session: string | undefined;
  #couldCover: ((tool: string) => boolean) | undefined;

  constructor(exchange: Exchange) {
    this.#exchange = exchange;
  }

  /** Comes first. @throws {Refusal} if the request names a session that is not this subject's. */
  async admit(subject: string): Promise<void> {
    const { gate, incoming, token } = this.#exchange;
    const sealed = incoming.header(SESSION_HEADER);
    this.#subject = subject;
    if (typeof sealed === "string")
      this.#session = await gate.sessions.open(sealed, { subject, token });
  }

  async send(verdict?: WireVerdict): Promise<Response> {
    const { gate, mcp, incoming, token, content, expectsList } = this.#exchange;
    const outgoing = { path: mcp.path, content, verdict, session: this.#session };
    const response = await forward(gate.upstream, incoming, outgoing);
    const session = response.headers.get(SESSION_HEADER);
    if (session !== null) {
      const sealed =
        session === this.#session
          ? (incoming.header(SESSION_HEADER) as string)
          : await gate.sessions.seal(session, { subject: this.#subject, token });
      response.headers.set(SESSION_HEADER, sealed);
    }
    return withToolsCut(response, { expectsList, isShown: (tool) => this.#shows(tool) });
  }

  #shows(tool: string): boolean {
    const { gate, mcp, token } = this.#exchange;
    this.#couldCover ??= couldCover(
      readToken(toJsonText(token), gate.kernel.limits).scope.grants ?? [],
      mcp.server_id,
    );
    return this.#couldCover(tool);
  }
}
