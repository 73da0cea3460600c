/** The tool that is called, and with what. */
export interface ToolCall {
  readonly server_id: string;
  readonly tool_name: string;
  /** Any JSON value: plain data, without getters or cycles. */
  readonly arguments: unknown;
}

export interface ToolCallRequest extends ToolCall {
  readonly request_id?: string | undefined;
  /** The caller's claim to be the token's subject: a public key in normal form. */
  readonly agent_id: string;
}
