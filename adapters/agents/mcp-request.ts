// A request to an `McpServer`. Versions 1 and 2 of the SDK keep the same facts in different places.

import { CLIENT_CAPABILITIES } from "../../host/gate/mcp/meta-keys.ts";
import { PROOF_HEADER } from "../../host/kernel/proof.ts";

type Members = Readonly<Record<string, unknown>>;

/** What the SDK gives a tool beside its arguments. Version 2 has `http`, and version 1 the others. */
export interface McpContext {
  readonly http?: { readonly req?: Request; readonly authInfo?: { readonly token: string } };
  readonly authInfo?: { readonly token: string };
  readonly requestInfo?: {
    readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  };
}

export interface Context extends McpContext {
  readonly signal?: AbortSignal;
  readonly requestId?: unknown;
  readonly mcpReq?:
    | {
        readonly id: unknown;
        readonly signal: AbortSignal;
        readonly envelope?: Members;
        readonly inputResponses?: Members;
        requestState(): unknown;
      }
    | undefined;
}

export interface Params {
  readonly name: string;
  readonly arguments?: unknown;
  readonly task?: unknown;
  readonly _meta?: Members;
}

/** Each request has its own, which the SDK's copies of the context share. */
export function signalOf({ mcpReq, signal }: Context): AbortSignal {
  return mcpReq?.signal ?? (signal as AbortSignal);
}

/** Set from revision 2026-07-28 on, in which each request states them. */
export function statedCapabilities({ mcpReq }: Context): unknown {
  return mcpReq?.envelope?.[CLIENT_CAPABILITIES];
}

export function proofIn({ _meta }: Params, { http, requestInfo }: Context): unknown {
  return (
    _meta?.chioDpopProof ??
    http?.req?.headers.get(PROOF_HEADER) ??
    requestInfo?.headers[PROOF_HEADER]
  );
}
