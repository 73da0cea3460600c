// MCP's Streamable HTTP transport at one path, in both revisions, over the servers behind it.

import type { ServerResponse } from "node:http";
import { InputError } from "#core";
import { loggedError } from "../../../../host/gate/answers.ts";
import { rpcErrorAnswer } from "../../../../host/gate/mcp/answers.ts";
import { SESSION_HEADER } from "../../../../host/gate/mcp/headers.ts";
import type { Arrival, Sessions } from "../../../../host/gate/mcp/server.ts";
import { RequestError } from "../../../../host/gate/request-error.ts";
import { decideRequest, type Router } from "../../../../host/gate/router.ts";
import { sendAnswer } from "../../http/answer.ts";
import type { Frame } from "../../peer.ts";
import { frameOf } from "../../transport/index.ts";
import type { Incoming, ServeContext } from "../http/incoming.ts";
import type { Connection } from "../servers/connection.ts";
import { errorIn } from "../servers/messages.ts";
import { rootsBroughtBy } from "../servers/roots.ts";
import type { Sender, Servers } from "../servers/servers.ts";
import { acceptsEvents, checkTransport, invalid, kindOf, prefersEvents } from "./arrival.ts";
import { type Relayed, Reply, type ReplyOptions } from "./reply.ts";
import { Session } from "./session.ts";
import { StatelessClients, statelessStatus } from "./stateless.ts";

/** A request that has passed. */
interface Passed {
  readonly gate: Router<ServeContext>;
  readonly request: Incoming;
  readonly response: ServerResponse;
  readonly relayed: Relayed;
}

export class Endpoint {
  readonly #servers: Servers;
  readonly #replies: Set<Reply>;
  readonly #sessions = new Map<string, Session>();
  readonly #stateless = new Map<string, StatelessClients>();

  /** @param replies Holds each reply while it is open. */
  constructor(servers: Servers, replies: Set<Reply>) {
    this.#servers = servers;
    this.#replies = replies;
  }

  /** For the pipeline. The ids are ours and random, so they need no sealing. */
  readonly sessions: Sessions = {
    seal: (id) => id,
    open: (id, { subject }) =>
      ifOpen(this.#sessions.get(id))?.connection.claim.owner === subject ? id : undefined,
  };

  /** For the pipeline. It starts nothing. @throws {RequestError} */
  readonly admit = (arrival: Arrival): void => {
    const kind = kindOf(arrival.method, arrival.header);
    checkTransport(kind, arrival);
    if (arrival.id === undefined) return;
    const { connection } =
      kind === "in_session"
        ? this.#sessionFor(arrival.holder.session, arrival.id)
        : ((kind === "stateless" ? this.#statelessOf(arrival) : undefined) ?? {});
    if (connection === undefined) this.#servers.check(arrival);
    else if (!this.#servers.closeRoots(connection.roots, arrival.verified)) {
      const why = "this session's roots would move this token's rules; start a new one";
      throw new RequestError(404, "unknown_session", why);
    }
    (arrival.context as ServeContext).request.roots = () => [
      ...(connection?.roots.given ?? []),
      ...rootsBroughtBy(arrival.params),
    ];
  };

  /** One for each session, and one for each subject's stateless requests. */
  get connections(): Connection[] {
    return [...this.#sessions.values(), ...this.#stateless.values()].map((it) => it.connection);
  }

  async serve(
    gate: Router<ServeContext>,
    request: Incoming,
    response: ServerResponse,
  ): Promise<void> {
    // A person may take minutes over the call, in which its session must not seem idle.
    const held = this.#sessions.get(request.header(SESSION_HEADER) ?? "")?.connection;
    if (held) held.users++;
    let id: unknown;
    try {
      const decided = await decideRequest(gate, request);
      if (!decided.mayRun) return sendAnswer(response, decided);
      request.body.dropValues();
      id = decided.relay?.id;
      if (held) held.usedAt = Date.now();
      await this.#relay({ gate, request, response, relayed: decided as Relayed });
    } catch (error) {
      sendAnswer(response, rpcErrorAnswer(id, loggedError(gate.log, error)));
    } finally {
      request.body.release();
      if (held) held.users--;
    }
  }

  /** Settles when the server has taken the message. @throws {RequestError} */
  #relay(passed: Passed): void | Promise<void> {
    const { request, response, relayed } = passed;
    const { id, holder } = relayed.relay;
    const text = relayed.outgoing.content?.body as string | undefined;
    if (request.method === "DELETE") {
      void this.#sessionFor(holder.session).connection.close();
      return void response.writeHead(200, { "content-length": 0 }).end();
    }
    if (text !== undefined && id === undefined) return this.#tell(passed, checkedFrame(text));
    if (response.req.socket.destroyed) return;
    if (text === undefined) {
      const session = this.#sessionFor(holder.session);
      return session.listen(this.#replyOn(session.connection, passed));
    }
    const frame = checkedFrame(text);
    const kind = kindOf(frame.method, request.header);
    if (kind === "handshake") return this.#startSession(passed, frame);
    if (kind === "stateless") return this.#sendStateless(passed, frame);
    const session = this.#sessionFor(holder.session, id);
    return session.request(frame, this.#replyOn(session.connection, passed));
  }

  /** Without a session there is no telling which client's request it is about, so it goes no further. */
  async #tell({ response, relayed }: Passed, frame: Frame): Promise<void> {
    const { session } = relayed.relay.holder;
    if (session !== undefined) await this.#sessionFor(session).tell(frame);
    response.writeHead(202, { "content-length": 0 }).end();
  }

  #startSession(passed: Passed, frame: Frame): void | Promise<void> {
    const { response, relayed } = passed;
    const session = new Session((unrelated) => this.#servers.connect(relayed.relay, unrelated));
    const { id, connection } = session;
    keepUntilEnded(this.#sessions, id, session);
    response.setHeader(SESSION_HEADER, id);
    const reply = this.#replyOn(connection, passed);
    let hasStarted = false;
    reply.onEnd(() => hasStarted || void connection.close());
    return session.request(frame, reply, (answer) => {
      hasStarted = errorIn(answer) === undefined;
      if (!hasStarted && !response.headersSent) response.removeHeader(SESSION_HEADER);
      return reply.take(answer);
    });
  }

  #sendStateless(passed: Passed, frame: Frame): void | Promise<void> {
    const { relay } = passed.relayed;
    let clients = this.#statelessOf(relay);
    if (clients === undefined) {
      clients = new StatelessClients((unrelated) => this.#servers.connect(relay, unrelated));
      keepUntilEnded(this.#stateless, this.#servers.keyOf(relay), clients);
    }
    return clients.request(frame, this.#replyOn(clients.connection, passed, statelessStatus));
  }

  #statelessOf(sender: Sender): StatelessClients | undefined {
    return ifOpen(this.#stateless.get(this.#servers.keyOf(sender)));
  }

  /** @param requestId That of a request that is about to be sent. @throws {RequestError} */
  #sessionFor(id: string | undefined, requestId?: unknown): Session {
    const session = ifOpen(this.#sessions.get(id ?? ""));
    if (session === undefined)
      throw new RequestError(404, "unknown_session", "the session has ended; start a new one");
    if (requestId !== undefined && session.isInFlight(requestId))
      throw invalid("another request of this session has this id, and is still in flight");
    return session;
  }

  #replyOn(
    connection: Connection,
    { gate, request, response, relayed }: Passed,
    statusOf?: ReplyOptions["statusOf"],
  ): Reply {
    const reply = new Reply(response, relayed, {
      gate,
      acceptsEvents: acceptsEvents(request.header),
      prefersEvents: prefersEvents(request.header),
      holdsUpOthers: this.#servers.hasShared,
      statusOf,
    });
    this.#replies.add(reply);
    connection.users++;
    reply.onEnd(() => {
      this.#replies.delete(reply);
      connection.users--;
      connection.usedAt = Date.now();
    });
    return reply;
  }
}

/** A pipe takes less than the pipeline does, such as no id of more than 4,096 characters. */
function checkedFrame(text: string): Frame {
  try {
    return frameOf(text);
  } catch (error) {
    throw error instanceof InputError ? invalid(error.message) : error;
  }
}

interface Connected {
  readonly connection: Connection;
}

function ifOpen<T extends Connected>(found: T | undefined): T | undefined {
  return found?.connection.isClosed ? undefined : found;
}

function keepUntilEnded<T extends Connected>(map: Map<string, T>, key: string, value: T): void {
  map.set(key, value);
  void value.connection.ended.then(() => map.get(key) === value && map.delete(key));
}
