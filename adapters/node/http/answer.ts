import type { ServerResponse } from "node:http";
import type { Answer } from "../../../host/gate/answers.ts";

export function sendAnswer(response: ServerResponse, { status, headers, body }: Answer): void {
  response.writeHead(status, { ...headers, "content-length": Buffer.byteLength(body) }).end(body);
}
