// Hono's request, before the check and after it.

import type { HonoRequest } from "hono";
import { messageBytes } from "../../host/crypto/bytes.ts";
import { bodyIsGone, bodyOf } from "../../host/gate/fetch/app-request.ts";
import type { BodySource } from "../../host/gate/fetch/read-body.ts";
import type { Payload } from "../../host/gate/http/content.ts";
import { takesNoBody } from "../../host/gate/http/request.ts";
import type { HeaderChanges } from "../../host/gate/middleware/headers.ts";
import { RequestError } from "../../host/gate/request-error.ts";

/** `undefined` if it has none. @throws {RequestError} */
export function openBody(req: HonoRequest): BodySource | undefined {
  const { raw } = req;
  const { method, headers } = raw;
  if (takesNoBody(method)) return headers.has("content-length") ? raw : undefined;
  // Hono's validator takes such a body for `{}`, and the handler would miss these arguments.
  if (/^(text\/([\w.-]+\+|x-)?|application\/x-)json/i.test(headers.get("content-type") ?? ""))
    throw new RequestError(415, "unsupported_media_type", "send the body as application/json");
  if (Object.keys(req.bodyCache).length > 0) return bodyOf(method, () => req.arrayBuffer());
  if (raw.bodyUsed) throw bodyIsGone();
  return raw;
}

/** The body of a request to a public path is `unread`. */
type Content = Payload | "unread" | undefined;

interface Checked {
  readonly given: Request;
  readonly changes: HeaderChanges;
  readonly content: Content;
  made: Request | undefined;
}

const CHECKED = Symbol("capgate");

type CheckedRequest = HonoRequest & { [CHECKED]: Checked };

/**
 * Has `req` give what was checked. In Node a new `Request` costs more than the whole check, so `raw`
 * is made only for whoever asks for it. Until then, what most handlers use does without it.
 */
export function handOn(req: HonoRequest, changes: HeaderChanges, content: Content): void {
  (req as CheckedRequest)[CHECKED] = { given: req.raw, changes, content, made: undefined };
  if (textOf(content) !== undefined) req.bodyCache = {};
  Object.defineProperties(req, MEMBERS);
}

const MEMBERS: PropertyDescriptorMap & ThisType<CheckedRequest> = {
  raw: {
    configurable: true,
    get() {
      const checked = this[CHECKED];
      checked.made ??= requestOf(checked);
      return checked.made;
    },
    set(request: Request) {
      this[CHECKED].made = request;
    },
  },
  url: {
    get() {
      const { made, given } = this[CHECKED];
      return (made ?? given).url;
    },
  },
  method: {
    get() {
      const { made, given } = this[CHECKED];
      return (made ?? given).method;
    },
  },
  header: {
    value(name?: string) {
      const { made, given, changes } = this[CHECKED];
      if (made || !name) return Object.getPrototypeOf(this).header.call(this, name);
      const lowerCase = name.toLowerCase();
      if (Object.hasOwn(changes.own, lowerCase)) return changes.own[lowerCase];
      const value = given.headers.get(name);
      return value === null || changes.isDropped(lowerCase, value) ? undefined : value;
    },
  },
  text: {
    async value() {
      const { made, content } = this[CHECKED];
      const text = made ? undefined : textOf(content);
      return text ?? (await Object.getPrototypeOf(this).text.call(this));
    },
  },
  json: {
    value() {
      return this.text().then(JSON.parse);
    },
  },
};

function textOf(content: Content): string | undefined {
  return typeof content === "object" && typeof content.body === "string" ? content.body : undefined;
}

function requestOf({ given, changes: { own, isDropped }, content }: Checked): Request {
  const all = [...given.headers];
  const kept = all.filter((header) => !isDropped(...header));
  if (content === "unread" && kept.length === all.length) return given;
  const headers = new Headers(kept);
  for (const [name, value] of Object.entries(own)) headers.set(name, value);
  // By its parts, since in Node it may only pose as a `Request`. Workers add `cf`.
  const { url, method, signal, cf } = given as Request & { cf?: unknown };
  const init = { method, headers, signal, redirect: "manual", duplex: "half", cf } as RequestInit;
  if (content === "unread")
    return new Request(url, { ...init, body: given.bodyUsed ? null : given.body });
  const body = content ? messageBytes(content.body) : null;
  if (body && headers.has("content-length")) headers.set("content-length", `${body.length}`);
  return new Request(url, { ...init, body } as RequestInit);
}
