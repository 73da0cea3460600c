/** The tool that is called, and with what. */
export interface ToolCall {
  readonly server_id: string;
  readonly tool_name: string;
  /** Any JSON value: plain data, without getters or cycles. */
  readonly arguments: unknown;
  readonly request_id?: string | undefined;
  /**
   * Must equal the token's `subject`, in normal form. The core's entry points require it; without
   * it, a kernel takes the token as a bearer token.
   */
  readonly agent_id?: string | undefined;
}
