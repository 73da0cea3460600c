// `capgate/shell/client`: the shell's client without the shell, on web standards alone.

export * from "../../host/shell-client/public.ts";
export { type AgentKey, openAgentKey } from "./agent-key.ts";
