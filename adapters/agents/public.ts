// `capgate/agents`

export type { Question } from "../../host/authority/contract.ts";
