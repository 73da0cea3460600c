// The keys that MCP reserves in `_meta`.

export const PROTOCOL_VERSION = "io.modelcontextprotocol/protocolVersion";
export const CLIENT_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities";
export const CLIENT_INFO = "io.modelcontextprotocol/clientInfo";
export const SERVER_INFO = "io.modelcontextprotocol/serverInfo";
export const SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId";
export const RELATED_TASK = "io.modelcontextprotocol/related-task";
/** W3C's, which has no prefix. Its HTTP header has the same name. */
export const TRACEPARENT = "traceparent";
