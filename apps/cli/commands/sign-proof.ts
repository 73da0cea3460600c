import * as shell from "../../../host/shell-client/public.ts";
import { defineCommand, EXIT, required } from "../command.ts";
import { readJsonFlag, readKeyFile, readText } from "../input.ts";
import { jsonLine } from "../output.ts";

export const signProof = defineCommand({
  name: "sign-proof",
  summary: "Sign a DPoP proof for one call, with the key of the token's subject",
  operand: "token file",
  flags: {
    key: { takes: "<file>", help: "The subject's private key" },
    server: { takes: "<id>", help: "The call's server, which the shell calls its actuator" },
    tool: { takes: "<name>", help: "The call's tool, or operation" },
    args: { takes: "<json|@file|->", help: "The call's arguments; default {}" },
  },
  notes: "It prints the proof as JSON. A proof is good once, for five minutes.",
  example: `capgate sign-proof token.json --key agent.pem --server demo --tool pay --args '{"amount":500}'`,
  async run({ key, server, tool, args = "{}" }, file) {
    const proof = await shell.signProof({
      key: await readKeyFile(required(key, "key")),
      capability: await readText(file),
      call: {
        server_id: required(server, "server"),
        tool_name: required(tool, "tool"),
        arguments: await readJsonFlag(args, "args"),
      },
    });
    console.log(jsonLine(proof));
    return EXIT.ok;
  },
});
